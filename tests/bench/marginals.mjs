// Prints the seconds that all marginals of a case take, and those from the import to the first answer.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const cases = JSON.parse(readFileSync(process.argv[3], "utf8"));
const begin = performance.now();
const { marginals } = await import(pathToFileURL(process.argv[2]));
const answers = [marginals(cases[0])];
const first = performance.now() - begin;

// The best spell of at least two milliseconds counts.
let best = Infinity;
for (let calls = 1, done = 0; performance.now() - begin < first + 1000; ) {
  const start = performance.now();
  for (let i = 0; i < calls; i++, done++) answers[0] = marginals(cases[done % cases.length]);
  const spell = performance.now() - start;
  if (spell < 2) calls *= 2;
  else best = Math.min(best, spell / calls);
}
console.log(best / 1000, first / 1000);
