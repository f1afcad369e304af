// Sums of products in plain doubles, taken term by term. `| 0` spares an index its check for overflow.

/** @import { Instruction, TileKernel } from "./instructions.js" */

/**
 * @param {Float64Array} v
 * @param {Int32Array} code
 */
export function sumKernels(v, code) {
  /** @param {number} at Where the code lists a term. */
  const product = (at) => v[code[at | 0]] * v[code[(at + 1) | 0]];

  /**
   * Most sums have very few terms, so those fan-ins get loops of their own.
   * @param {Instruction} instruction
   */
  function sparseSums({ out, units, fanIn, body }) {
    const end = (out + units) | 0;
    let at = body;
    if (fanIn === 1) {
      for (; out < end; out++, at = (at + 2) | 0) v[out] = product(at);
    } else if (fanIn === 2) {
      for (; out < end; out++, at = (at + 4) | 0) v[out] = product(at) + product((at + 2) | 0);
    } else if (fanIn === 3) {
      for (; out < end; out++, at = (at + 6) | 0) v[out] = product(at) + product((at + 2) | 0) + product((at + 4) | 0);
    } else {
      for (; out < end; out++) {
        const last = (at + 2 * fanIn - 2) | 0;
        let sum = 0;
        for (; at < last; at = (at + 4) | 0) sum += product(at) + product((at + 2) | 0);
        v[out] = at === last ? sum + product(at) : sum;
        at = (last + 2) | 0;
      }
    }
  }

  /** @param {Instruction} instruction */
  function gather({ out, units, body }) {
    for (let i = 0, count = 2 * units; i < count; i++) v[(out + i) | 0] = v[code[(body + i) | 0]];
  }

  /** @type {TileKernel} */
  function tileSums({ rows, columns, inner }, left, right, out, adding) {
    const { terms, cells } = inner;
    const toCell = rows.cells - rows.terms;
    for (let n = 0; n < columns.size; n++) {
      const column = right + code[columns.terms + 2 * n + 1];
      for (let m = rows.terms, end = rows.cells; m < end; m = (m + 2) | 0) {
        const a = (left + code[m]) | 0;
        const b = (column + code[(m + 1) | 0]) | 0;
        const cell = (out + n + code[(m + toCell) | 0]) | 0;
        let sum = adding ? v[cell] : 0;
        for (let k = terms; k < cells; k = (k + 2) | 0) sum += v[(a + code[k]) | 0] * v[(b + code[(k + 1) | 0]) | 0];
        v[cell] = sum;
      }
    }
  }

  return { sparseSums, gather, tileSums };
}
