// Products of small matrices in plain doubles.

/** @import { Block } from "./instructions.js" */

/**
 * @param {Float64Array} v
 * @param {Int32Array} code
 * @param {Block} block
 * @param {number} left
 * @param {number} right
 * @param {number} out
 * @param {boolean} adding
 */
export function tileProducts(v, code, { stack, rows, columns, inner }, left, right, out, adding) {
  for (let s = 0; s < 2 * stack.size; s += 2) {
    const l = left + code[stack.terms + s], r = right + code[stack.terms + s + 1], o = out + code[stack.cells + s];
    for (let m = 0; m < 2 * rows.size; m += 2) {
      const a = (l + code[rows.terms + m]) | 0, cell = (o + code[rows.cells + m]) | 0;
      for (let n = 0; n < columns.size; n++) {
        const b = (r + code[columns.terms + 2 * n + 1]) | 0;
        let sum = 0;
        for (let k = inner.terms; k < inner.cells; k += 2) sum += v[(a + code[k]) | 0] * v[(b + code[k + 1]) | 0];
        v[cell + n] = adding ? v[cell + n] + sum : sum;
      }
    }
  }
}
