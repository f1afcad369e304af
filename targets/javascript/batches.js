// Reads the cases of a batch: columns by name, rows of evidence, or rows of positions.

import { UNOBSERVED, quote } from "./domain.js";
import { entriesOf } from "./evidence.js";

/** @import { Encoder } from "./evidence.js" */

/**
 * @param {unknown} value
 * @returns {value is ArrayLike<unknown>}
 */
function isList(value) {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}

/**
 * Enters each case in turn, and calls `answer` on it.
 * @param {Encoder} encoder
 * @param {unknown} cases
 * @param {() => void} answer
 */
export function forEachCase(encoder, cases, answer) {
  const { rows, enter } = Array.isArray(cases) ? rowReader(encoder, cases) : columnReader(encoder, cases);
  for (let row = 0; row < rows; row++) {
    try {
      enter(row);
    } catch (error) {
      if (error instanceof RangeError || error instanceof TypeError) error.message = `row ${row}: ${error.message}`;
      throw error;
    }
    answer();
  }
}

/**
 * @param {Encoder} encoder
 * @param {unknown[]} cases
 */
function rowReader(encoder, cases) {
  const variables = encoder.variables.filter(({ isQuery }) => !isQuery);
  const enter = (/** @type {number} */ row) => {
    const own = cases[row];
    if (!isList(own)) {
      encoder.enter(own);
      return;
    }
    if (own.length !== variables.length) throw new RangeError(`a row of positions has ${variables.length} of them`);
    encoder.clear();
    for (const variable of variables) {
      const cell = own[variable.number];
      const position = typeof cell === "bigint" ? Number(cell) : cell;
      if (typeof position !== "number" || position % 1 !== 0 || position < UNOBSERVED || position >= variable.size) {
        throw new RangeError(`${quote(variable.name)} has no state at position ${quote(position)}`);
      }
      encoder.observe(variable, position);
    }
  };
  return { rows: cases.length, enter };
}

/**
 * @param {Encoder} encoder
 * @param {unknown} cases
 */
function columnReader(encoder, cases) {
  const columns = entriesOf(cases, "cases that are no array of rows").map(([name, cells]) => {
    if (!isList(cells)) throw new TypeError(`the column ${quote(name)} must be an array, not ${quote(cells)}`);
    const variable = encoder.variable(name);
    return { variable, cells: cells instanceof Float32Array ? variable.domain.widened(cells) : cells };
  });
  const lengths = new Set(columns.map(({ cells }) => cells.length));
  if (lengths.size > 1) throw new RangeError(`the columns differ in length: ${[...lengths].join(", ")}`);
  const enter = (/** @type {number} */ row) => {
    encoder.clear();
    for (const { variable, cells } of columns) encoder.add(variable, cells[row]);
  };
  return { rows: columns[0]?.cells.length ?? 0, enter };
}
