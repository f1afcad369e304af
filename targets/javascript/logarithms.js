// Sums of products in logarithms, for the cases that underflow in plain doubles.

/** @import { Block, Instruction } from "./instructions.js" */

/**
 * Returns the logarithm of a sum, which starts from `first` and has the terms listed from `start` to `stop`, each
 * moved by `left` and `right`. Its peak is taken out of the terms, so that their exponentials cannot all underflow.
 * @param {Float64Array} v
 * @param {Int32Array} code
 * @param {number} start
 * @param {number} stop
 * @param {number} left
 * @param {number} right
 * @param {number} first
 */
function logSum(v, code, start, stop, left, right, first) {
  let peak = first;
  let rest = 0;
  for (let at = start; at < stop; at += 2) {
    const term = v[left + code[at]] + v[right + code[at + 1]];
    if (term > peak) {
      rest = peak === -Infinity ? 0 : (rest + 1) * Math.exp(peak - term);
      peak = term;
    } else if (term > -Infinity) {
      rest += Math.exp(term - peak);
    }
  }
  return rest === 0 ? peak : peak + Math.log(1 + rest);
}

/**
 * @param {Float64Array} v
 * @param {Int32Array} code
 * @param {Instruction} instruction
 */
export function sparseLogSums(v, code, { out, units, fanIn, body }) {
  for (let i = 0, at = body; i < units; i++, at += 2 * fanIn) {
    v[out + i] = logSum(v, code, at, at + 2 * fanIn, 0, 0, -Infinity);
  }
}

/**
 * @param {Float64Array} v
 * @param {Int32Array} code
 * @param {Block} block
 * @param {number} left
 * @param {number} right
 * @param {number} out
 * @param {boolean} adding
 */
export function tileLogSums(v, code, { stack, rows, columns, inner }, left, right, out, adding) {
  for (let s = 0; s < 2 * stack.size; s += 2) {
    for (let m = 0; m < 2 * rows.size; m += 2) {
      const row = left + code[stack.terms + s] + code[rows.terms + m];
      let cell = out + code[stack.cells + s] + code[rows.cells + m];
      for (let n = 0; n < 2 * columns.size; n += 2, cell++) {
        const column = right + code[stack.terms + s + 1] + code[columns.terms + n + 1];
        v[cell] = logSum(v, code, inner.terms, inner.cells, row, column, adding ? v[cell] : -Infinity);
      }
    }
  }
}
