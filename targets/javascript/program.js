// Runs a circuit safely: in plain doubles first, and again in logarithms where the total is too small to trust.

import { GATHER, decode } from "./instructions.js";
import { sparseLogSums, tileLogSums } from "./logarithms.js";
import { tileProducts } from "./matrices.js";
import { unpackDoubles, unpackPairs } from "./packing.js";
import { gather, sparseSums, tileSums } from "./sums.js";

/** @import { Block } from "./instructions.js" */

/**
 * @typedef {object} ProgramData
 * @property {string} code
 * @property {number[]} sections The words at which the upward and the downward pass of each phase start.
 * @property {string} inputs The values of the first slots.
 * @property {number} slots
 * @property {[number, number][]} selectors The first slot and the size of each cutset variable.
 * @property {number} root
 * @property {string} ratios For each state that has a posterior: the slot of its weight, and of their total.
 * @property {number} logScale
 */

// With no weight above one, a total above the floor has lost nothing that matters to underflow.
const FLOOR = 1e-200;
const LARGEST_BOUND = 1e100;
export const FIRST_INDICATOR = 2;

// What an instruction depends on, and so how often it runs: once, for each case, or for each piece of a case.
const FIXED = 0;
const CASE = 1;
const PIECE = 2;

export class Program {
  /** @param {ProgramData} data */
  constructor({ code, sections, inputs, slots, selectors, root, ratios, logScale }) {
    this.code = unpackPairs(code);
    /** For each phase, the instructions of its upward pass, and then those of both passes. */
    this.passes = [FIXED, CASE, PIECE].flatMap((phase) =>
      [1, 2].map((passes) => decode(this.code, sections[2 * phase], sections[2 * phase + passes])),
    );
    this.inputs = unpackDoubles(inputs);
    this.selectors = selectors;
    this.pieces = selectors.reduce((count, [, size]) => count * size, 1);
    this.root = root;
    this.ratios = unpackPairs(ratios);
    this.logScale = logScale;
    /** The slots, as the last case left them. */
    this.values = new Float64Array(slots);
    /** Whether they hold logarithms. */
    this.inLogs = false;
    this.load(false);
  }

  /**
   * Runs one case, and returns the logarithm of its probability.
   * @param {Float64Array} weights The value of each indicator.
   * @param {number} bound How high weights above one can raise a value. They magnify what underflow has lost.
   * @param {boolean} downward Whether posteriors are wanted too.
   */
  run(weights, bound, downward) {
    const { values } = this;
    if (bound < LARGEST_BOUND) {
      if (this.inLogs) this.load(false);
      values.set(weights, FIRST_INDICATOR);
      this.runCase(downward);
      const total = values[this.root];
      if (total > FLOOR * bound && total < Infinity) return Math.log(total) + this.logScale;
    }
    if (!this.inLogs) this.load(true);
    values.set(weights.map(Math.log), FIRST_INDICATOR);
    this.runCase(downward);
    return values[this.root] + this.logScale;
  }

  /**
   * Writes some posteriors of the last case to the same places of `out`. Those of an impossible case are NaN.
   * @param {Float64Array} out
   * @param {number} start
   * @param {number} stop
   */
  readPosteriors(out, start, stop) {
    const { values, ratios, inLogs } = this;
    for (let i = start; i < stop; i++) {
      const weight = values[ratios[2 * i]];
      const total = values[ratios[2 * i + 1]];
      out[i] = inLogs ? Math.exp(weight - total) : weight / total;
    }
  }

  /**
   * Sets up all that is the same in every case.
   * @param {boolean} inLogs
   */
  load(inLogs) {
    this.inLogs = inLogs;
    this.values.set(inLogs ? this.inputs.map(Math.log) : this.inputs);
    this.runPhase(FIXED, true);
  }

  /**
   * The code of a piece adds to totals that the code of the case has cleared.
   * @param {boolean} downward
   */
  runCase(downward) {
    this.runPhase(CASE, downward);
    if (this.selectors.length === 0) return;
    const [zero, one] = this.inLogs ? [-Infinity, 0] : [0, 1];
    for (let piece = 0; piece < this.pieces; piece++) {
      let rest = piece;
      for (const [first, size] of this.selectors) {
        for (let state = 0; state < size; state++) this.values[first + state] = state === rest % size ? one : zero;
        rest = Math.floor(rest / size);
      }
      this.runPhase(PIECE, downward);
    }
  }

  /**
   * @param {number} phase
   * @param {boolean} downward
   */
  runPhase(phase, downward) {
    const { values, code, inLogs } = this;
    const instructions = this.passes[2 * phase + (downward ? 1 : 0)];
    for (let i = 0; i < instructions.length; i++) {
      const instruction = instructions[i];
      if (instruction.block !== null) this.runBlock(instruction.block, instruction.fanIn);
      else if (instruction.kind === GATHER) gather(values, code, instruction);
      else if (inLogs) sparseLogSums(values, code, instruction);
      else sparseSums(values, code, instruction);
    }
  }

  /**
   * @param {Block} block
   * @param {number} fanIn How many tiles in a row add to the same cells.
   */
  runBlock(block, fanIn) {
    const { values, code } = this;
    const { tiles } = block;
    const kernel = this.inLogs ? tileLogSums : block.columns.size === 1 ? tileSums : tileProducts;
    for (let tile = 0; 3 * tile < tiles.length; tile++) {
      kernel(values, code, block, tiles[3 * tile], tiles[3 * tile + 1], tiles[3 * tile + 2], tile % fanIn > 0);
    }
  }
}
