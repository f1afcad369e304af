// What the circuit on show costs: in all, and bag by bag.

import { items, numberOf, range } from "./data.js";
import { chip, chipRow, element, heading, note, section, shareBar, table } from "./dom.js";
import { counted, formatCount, formatShare } from "./format.js";
import { selectedBags } from "./marks.js";
import { shownCircuit } from "./state.js";

const MOST_COST_ROWS = 2000;
const COSTLIEST = 8;

export const bagChip = (id) => chip(id, `bag ${numberOf(id)}`);
export const blockChip = (number) => chip(`k${number}`, `block ${number}`);
export const itemChip = (id) => (items.has(id) ? chip(id, items.get(id).name) : element("span.chip", null, "(hidden)"));

export function circuitName({ queries }) {
  if (queries.length === 0) return "the network alone";
  return queries.length === 1 ? queries[0] : `${queries[0]} and ${formatCount(queries.length - 1)} more`;
}

function bagsByCost() {
  const bags = shownCircuit().bags.map((bag, number) => ({ ...bag, id: `b${number}` }));
  return bags.sort((a, b) => b.share - a.share);
}

/** Lists the costliest of some bags, or of all, each with its share of the terms. */
export function costliestBags(ids = null) {
  const bags = bagsByCost().filter((bag) => ids?.includes(bag.id) ?? true);
  const rows = bags.slice(0, COSTLIEST).map((bag) => [bagChip(bag.id), ...shareBar(bag.share)]);
  const others = bags.length > rows.length && note(`And ${counted(bags.length - rows.length, "cheaper bag")}.`);
  return rows.length > 0 ? [table(null, rows, "<<>"), others] : [];
}

export function circuitCosts() {
  const { facts, conditioned } = shownCircuit();
  return [
    section("Cost", [table(null, facts, "<>")]),
    conditioned.length > 0 && section("Conditioned on", [chipRow(conditioned.map(itemChip))]),
    section("Costliest bags", costliestBags()),
  ];
}

export function bagDetails(id) {
  const { bags, blocks = [] } = shownCircuit();
  const bag = bags[numberOf(id)];
  const facts = [["terms", bag.terms], ["blocks", bag.blocks], ["dense blocks", bag.dense]];
  if (bag.states !== null) facts.push(["automaton states", bag.states]);
  const own = range(blocks.length).filter((number) => blocks[number].bag === numberOf(id)).map(blockChip);
  return [
    element("h2", null, `Bag ${numberOf(id)}`),
    note(`It has ${formatShare(bag.share)} of all terms.`),
    heading("Variables"),
    chipRow(bag.variables.map(itemChip)),
    heading("Cost"),
    table(null, facts.map(([name, count]) => [name, formatCount(count)]), "<>"),
    own.length > 0 && section("Blocks", [chipRow(own)]),
  ];
}

/** Returns the view that lists every bag. */
export function costSheet() {
  const { terms, queries, bags: all } = shownCircuit();
  const bags = bagsByCost().slice(0, MOST_COST_ROWS);
  const hasStates = bags.some((bag) => bag.states !== null);
  let soFar = 0;
  const rows = bags.map((bag) => [
    bagChip(bag.id),
    bag.terms,
    ...shareBar(bag.share),
    formatShare(Math.min((soFar += bag.share), 1)),
    formatCount(bag.blocks),
    formatCount(hasStates ? bag.states : bag.dense),
    chipRow(bag.variables.map(itemChip)),
  ]);
  const header = ["bag", "terms", "", "share", "so far", "blocks", hasStates ? "states" : "dense", "variables"];
  const made = table(header, rows, "<><>>>><");
  bags.forEach((bag, i) => (made.tBodies[0].rows[i].dataset.bag = bag.id));
  const cut = all.length > bags.length && ` These are the costliest ${formatCount(bags.length)} of its bags.`;
  const summary = `The circuit of ${circuitName({ queries })} has ${terms} terms in ${counted(all.length, "bag")}.`;
  const meaning = " A term is one product in the upward pass, counted for each piece that computes it.";
  return element("div.costs", null, element("h2", null, "Where the cost lies"), note(summary, meaning, cut), made);
}

export function markCosts(shouldReveal) {
  const bags = new Set(selectedBags());
  for (const row of document.querySelectorAll("[data-bag]")) {
    row.classList.toggle("selected", bags.has(row.dataset.bag));
  }
  if (shouldReveal) document.querySelector("[data-bag].selected")?.scrollIntoView({ block: "nearest" });
}
