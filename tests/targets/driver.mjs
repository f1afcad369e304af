// Makes the calls that it reads, one JSON array to a line, on the module that its argument names.

import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const model = await import(pathToFileURL(process.argv[2]));

// JSON has no infinity and no NaN, but Python's reader takes them.
const mark = (_, value) => (typeof value === "number" && !Number.isFinite(value) ? `\0${value}` : value);
const print = (reply) => console.log(JSON.stringify(reply, mark).replace(/"\\u0000(NaN|-?Infinity)"/g, "$1"));

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  try {
    print({ result: typeof model[name] === "function" ? model[name](...args) : model[name] });
  } catch (error) {
    print({ error: error.name, message: error.message });
  }
}
