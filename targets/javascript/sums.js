// Sums of products in plain doubles, taken term by term. `| 0` spares an index its check for overflow.

/** @import { Block, Instruction } from "./instructions.js" */

/**
 * Most sums have very few terms, so those fan-ins get loops of their own.
 * @param {Float64Array} v
 * @param {Int32Array} code
 * @param {Instruction} instruction
 */
export function sparseSums(v, code, { out, units, fanIn, body }) {
  const end = (out + units) | 0;
  let at = body;
  if (fanIn === 1) {
    for (; out < end; out++, at = (at + 2) | 0) v[out] = v[code[at]] * v[code[(at + 1) | 0]];
  } else if (fanIn === 2) {
    for (; out < end; out++, at = (at + 4) | 0) {
      v[out] = v[code[at]] * v[code[(at + 1) | 0]] + v[code[(at + 2) | 0]] * v[code[(at + 3) | 0]];
    }
  } else {
    for (; out < end; out++) {
      const last = (at + 2 * fanIn - 2) | 0;
      let sum = 0;
      for (; at < last; at = (at + 4) | 0) {
        sum += v[code[at]] * v[code[(at + 1) | 0]] + v[code[(at + 2) | 0]] * v[code[(at + 3) | 0]];
      }
      if (at === last) {
        sum += v[code[at]] * v[code[(at + 1) | 0]];
        at = (at + 2) | 0;
      }
      v[out] = sum;
    }
  }
}

/**
 * @param {Float64Array} v
 * @param {Int32Array} code
 * @param {Instruction} instruction
 */
export function gather(v, code, { out, units, body }) {
  for (let i = 0; i < 2 * units; i++) v[(out + i) | 0] = v[code[(body + i) | 0]];
}

/**
 * Runs a tile that has a single column, and so one sum for each position of its stack.
 * @param {Float64Array} v
 * @param {Int32Array} code
 * @param {Block} block
 * @param {number} left
 * @param {number} right
 * @param {number} out
 * @param {boolean} adding
 */
export function tileSums(v, code, { stack, inner }, left, right, out, adding) {
  const { terms, cells } = inner;
  const end = stack.cells;
  for (let s = stack.terms; s < end; s = (s + 2) | 0, out = (out + 1) | 0) {
    const a = (left + code[s]) | 0;
    const b = (right + code[(s + 1) | 0]) | 0;
    let sum = v[a] * v[b];
    for (let k = (terms + 2) | 0; k < cells; k = (k + 2) | 0) {
      sum += v[(a + code[k]) | 0] * v[(b + code[(k + 1) | 0]) | 0];
    }
    v[out] = adding ? v[out] + sum : sum;
  }
}
