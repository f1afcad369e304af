// Keeps the state in the address, as in #view=network&select=Bearing&is.Alarm=yes.
//
// Anyone can write an address, and it may be one for an older model. What does not fit this page is dropped, and named.

import { objectionTo } from "./answers.js";
import { wiringOf } from "./circuits.js";
import { data, items, itemsByName, numberOf } from "./data.js";
import { STARTING_FINDINGS, allowedStates, areSameFindings, isLikelihood, withFinding } from "./findings.js";

export const MODEL_VIEWS = [...(data.risk ? ["risk"] : []), "network", "list"];
const COMPILER_VIEWS = data.circuits.length > 0 ? ["moral", "tree", "circuit", "cost"] : [];
export const VIEWS = [...MODEL_VIEWS, ...COMPILER_VIEWS];

/** The key for each kind of part of a circuit, by the first letter of its id. */
const PART_KEYS = { b: "bag", k: "block", n: "node" };
const LONGEST_QUOTE = 60;

export function addressOf({ view, circuit, piece, selection, findings }) {
  const fields = new URLSearchParams({ view });
  if (circuit > 0) fields.set("of", queryOfCircuit(circuit).name);
  if (piece.some(Boolean)) fields.set("piece", piece.join("-"));
  if (items.has(selection)) fields.set("select", items.get(selection).name);
  else if (selection) fields.set(PART_KEYS[selection[0]], numberOf(selection));
  for (const [item, weights] of findings) {
    if (isLikelihood(weights) || !weights.includes(1)) {
      item.states.forEach((name, state) => fields.append(`weight.${item.name}`, `${name}:${weights[state]}`));
    } else {
      for (const name of allowedStates(item, weights)) fields.append(`is.${item.name}`, name);
    }
  }
  return `#${fields}`;
}

export function queryOfCircuit(circuit) {
  return [...items.values()].find((item) => item.circuit === circuit);
}

/**
 * Returns the state that an address holds. One without a view was not written by the page, and starts from what `draw`
 * was given: the view, the query and, unless it has findings of its own, the evidence.
 */
export function stateAt(address, defaultView) {
  const fields = new URLSearchParams(address.slice(1));
  const dropped = [];
  const read = (key, parse) => {
    const value = fields.has(key) ? parse(fields.get(key)) : undefined;
    if (fields.has(key) && value === undefined) dropped.push(`${key} ${quoted(fields.get(key))}`);
    return value;
  };
  const view = read("view", (text) => VIEWS.find((known) => known === text));
  const circuitOf = (name) => itemsByName.get(name)?.circuit;
  const circuit = read("of", circuitOf) ?? (fields.has("view") ? 0 : (circuitOf(data.opening.query) ?? 0));
  const piece = read("piece", (text) => pieceIn(text, data.circuits[circuit]?.selectors ?? [])) ?? [];
  let selection = read("select", (name) => itemsByName.get(name)?.id) ?? null;
  for (const [letter, key] of Object.entries(PART_KEYS)) {
    const number = read(key, (text) => numberBelow(partCount(key, circuit), text));
    if (number !== undefined) selection = `${letter}${number}`;
  }
  const findings = findingsIn(fields, dropped);
  const notice = dropped.length > 0 ? `This page has no use for part of the address: ${dropped.join("; ")}.` : "";
  return { view: view ?? defaultView, circuit, piece, selection, findings, notice };
}

function quoted(text) {
  return `“${text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text}”`;
}

function numberBelow(limit, text) {
  return /^\d+$/.test(text) && Number(text) < limit ? Number(text) : undefined;
}

function partCount(key, circuit) {
  if (key === "node") return wiringOf(circuit)?.size ?? 0;
  return data.circuits[circuit]?.[`${key}s`]?.length ?? 0;
}

function pieceIn(text, selectors) {
  const piece = text.split("-").map((part, i) => numberBelow(selectors[i]?.[1] ?? 0, part));
  return piece.includes(undefined) ? undefined : piece;
}

function findingsIn(fields, dropped) {
  const keys = [...new Set(fields.keys())].filter((key) => /^(is|weight)\./.test(key));
  if (keys.length === 0 && !fields.has("view")) return STARTING_FINDINGS;
  let findings = new Map();
  for (const key of keys) {
    const name = key.slice(key.indexOf(".") + 1);
    const item = itemsByName.get(name);
    const weights = item && (key.startsWith("is.") ? weightsOfChoice : weightsOfLikelihood)(item, fields.getAll(key));
    const extended = weights && !findings.has(item) && withFinding(findings, item, weights);
    if (extended && (data.answers.still || !objectionTo(extended))) findings = extended;
    else dropped.push(`the finding ${quoted(`${name} = ${fields.getAll(key).join(", ")}`)}`);
  }
  if (!data.answers.still) return findings;
  if (!areSameFindings(findings, STARTING_FINDINGS)) dropped.push("its findings, since those of this page are fixed");
  return STARTING_FINDINGS;
}

/** One unknown state spoils the whole finding, since what is left would say something else. */
function weightsOfChoice({ states }, names) {
  return names.every((name) => states.includes(name)) && states.map((state) => Number(names.includes(state)));
}

function weightsOfLikelihood({ states }, entries) {
  const pairs = entries.map((entry) => /^(.*):([\d.e+-]+)$/s.exec(entry)?.slice(1) ?? []);
  const given = new Map(pairs);
  const weights = states.map((state) => Number(given.get(state)));
  return entries.length === states.length && weights.every((weight) => weight >= 0 && weight < Infinity) && weights;
}
