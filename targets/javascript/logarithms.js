// Sums of products in logarithms, for the cases that underflow in plain doubles.

/** @import { Block, Instruction, TileKernel } from "./instructions.js" */

// A sum of products of numbers up to one has lost nothing that matters to underflow if it is above this.
const SMALLEST_SUM = 1e-270;

/**
 * @param {number} a
 * @param {number} b
 */
export function logAdd(a, b) {
  return a === -Infinity ? b : Math.max(a, b) + Math.log(1 + Math.exp(-Math.abs(a - b)));
}

/** The rows or the columns of a matrix of logarithms, each as plain fractions of its peak. */
class ScaledLines {
  /**
   * @param {Float64Array} values
   * @param {Int32Array} code
   */
  constructor(values, code) {
    this.values = values;
    this.code = code;
    this.peaks = new Float64Array(0);
    this.fractions = new Float64Array(0);
  }

  /**
   * @param {number} first The slot at which the matrix starts.
   * @param {Block["rows"]} lines
   * @param {Block["inner"]} inner
   * @param {0 | 1} side Which operand the matrix is.
   */
  fill(first, lines, inner, side) {
    if (this.peaks.length < lines.size) this.peaks = new Float64Array(lines.size);
    if (this.fractions.length < lines.size * inner.size) this.fractions = new Float64Array(lines.size * inner.size);
    const { values, code, peaks, fractions } = this;
    for (let line = 0, at = 0; line < lines.size; line++, at += inner.size) {
      const start = first + code[lines.terms + 2 * line + side];
      let peak = -Number.MAX_VALUE;
      for (let k = 0; k < inner.size; k++) {
        fractions[at + k] = values[start + code[inner.terms + 2 * k + side]];
        peak = Math.max(peak, fractions[at + k]);
      }
      for (let k = at; k < at + inner.size; k++) fractions[k] = Math.exp(fractions[k] - peak);
      peaks[line] = peak;
    }
  }

  /**
   * @param {number} line
   * @param {ScaledLines} other
   * @param {number} otherLine
   * @param {number} length
   */
  dot(line, other, otherLine, length) {
    let sum = 0;
    for (let k = 0; k < length; k++) sum += this.fractions[line * length + k] * other.fractions[otherLine * length + k];
    return sum;
  }
}

/**
 * @param {Float64Array} v
 * @param {Int32Array} code
 */
export function logKernels(v, code) {
  const scaledRows = new ScaledLines(v, code);
  const scaledColumns = new ScaledLines(v, code);

  /**
   * Returns the logarithm of the sum of the terms that are listed from `start` to `stop`, each moved by `left` and
   * `right`. Its peak is taken out of the terms, so that their exponentials cannot all underflow.
   * @param {number} start
   * @param {number} stop
   * @param {number} left
   * @param {number} right
   */
  function logSum(start, stop, left, right) {
    let peak = -Infinity;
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

  /** @param {Instruction} instruction */
  function sparseLogSums({ out, units, fanIn, body }) {
    for (let i = 0, at = body; i < units; i++, at += 2 * fanIn) {
      v[out + i] = logSum(at, at + 2 * fanIn, 0, 0);
    }
  }

  /** @type {TileKernel} */
  function tileLogSums({ rows, columns, inner }, left, right, out, adding) {
    // Scaling takes an exponential for each entry and not for each term, which pays if both are used several times.
    const isScaled = Math.min(rows.size, columns.size, inner.size) > 2;
    if (isScaled) {
      scaledRows.fill(left, rows, inner, 0);
      scaledColumns.fill(right, columns, inner, 1);
    }
    for (let m = 0; m < rows.size; m++) {
      const row = left + code[rows.terms + 2 * m];
      for (let n = 0, cell = out + code[rows.cells + 2 * m]; n < columns.size; n++, cell++) {
        const before = adding ? v[cell] : -Infinity;
        const sum = isScaled ? scaledRows.dot(m, scaledColumns, n, inner.size) : 0;
        if (sum > SMALLEST_SUM) {
          v[cell] = logAdd(before, Math.log(sum) + scaledRows.peaks[m] + scaledColumns.peaks[n]);
        } else {
          const column = right + code[rows.terms + 2 * m + 1] + code[columns.terms + 2 * n + 1];
          v[cell] = logAdd(before, logSum(inner.terms, inner.cells, row, column));
        }
      }
    }
  }

  return { sparseLogSums, tileLogSums };
}
