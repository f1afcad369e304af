// Shows a table of the network so that it fits a narrow panel, however many variables and states it has.
//
// The last variable gives the columns, and the one before it the rows. The states of all others head groups of rows.

import { coordinatesOf, items } from "./data.js";
import { element, heading, note, paged } from "./dom.js";
import { formatCount, formatNumber, formatProbability, formatState } from "./format.js";

/** With more states than this, each cell names its state, and the cells of a row wrap. */
const MOST_COLUMNS = 4;
const ROWS_AT_ONCE = 120;
const CELLS_AT_ONCE = 200;
const TABLE_DIGITS = 6;

/** For each kind of table: its heading, how its caption starts, and whether its rows are distributions. */
const TABLE_KINDS = {
  conditional: ["Table", "P(", true],
  effect: ["Noisy-MAX effect", "P(effect on ", true],
  leak: ["Noisy-MAX leak", "P(leak into ", true],
  weights: ["Weights", "φ(", false],
  potential: ["Potential", "φ(", false],
  utility: ["Utility", "U(", false],
};

export function tableView({ kind, scope, rows, count }) {
  const [title, opening, isConditional] = TABLE_KINDS[kind];
  const variables = scope.map((id) => items.get(id));
  const given = variables.slice(0, -1);
  const own = variables.at(-1) ?? { name: "", states: [""] };
  const names = (some) => some.map(({ name }) => name).join(", ");
  const caption = isConditional && given.length > 0 ? `${own.name} | ${names(given)}` : names(variables);
  const wraps = own.states.length > MOST_COLUMNS;
  const greatest = isConditional ? 1 : Math.max(...rows.flat().filter(Number.isFinite).map(Math.abs));

  function cell(row, position) {
    const entry = row[position];
    const text = isConditional ? formatState(row, position, TABLE_DIGITS) : formatProbability(entry, TABLE_DIGITS);
    const name = wraps && element("small", null, own.states[position]);
    const figure = element("span.entry", null, kind === "utility" ? formatNumber(entry, 12) : text);
    const made = element(entry === 0 ? "span.cell.zero" : "span.cell", { role: "cell" }, name, figure);
    made.style.setProperty("--share", Math.min(Math.abs(entry) / greatest, 1) || 0);
    return made;
  }

  function line(number) {
    const positions = coordinatesOf(number, given.map(({ states }) => states.length));
    const labels = given.map(({ name, states }, i) => `${name} = ${states[positions[i]]}`);
    const outer = labels.slice(0, wraps ? undefined : -1).map((label) => element("span", null, label));
    const group = outer.length > 0 && (wraps || positions.at(-1) === 0) && element("div.group", null, outer);
    const label = !wraps && given.length > 0 && element("span.label", null, given.at(-1).states[positions.at(-1)]);
    const row = paged("div.row", own.states.length, CELLS_AT_ONCE, (position) => cell(rows[number], position));
    row.role = "row";
    if (label) row.prepend(label);
    return element("div", null, group, row);
  }

  const corner = given.length > 0 && element("span.label", null, given.at(-1).name);
  const column = (name) => element("span.cell", { role: "columnheader" }, name);
  const header = !wraps && element("div.row.header", { role: "row" }, corner, own.states.map(column));
  const body = paged("div", rows.length, ROWS_AT_ONCE, line);
  return [
    heading(title),
    element("p.caption", null, `${opening}${caption})`),
    element(wraps ? "div.table.wraps" : "div.table", { role: "table" }, header, body),
    count > rows.length && note(`The page holds the first ${formatCount(rows.length)} of ${formatCount(count)} rows.`),
  ];
}
