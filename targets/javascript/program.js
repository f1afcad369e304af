// Runs a circuit safely: in plain doubles first, and again in logarithms where the total is too small to trust.

import { decode } from "./instructions.js";
import { unpackDoubles, unpackPairs } from "./packing.js";
import { Workspace } from "./workspace.js";

/** @import { Needs } from "./workspace.js" */

/**
 * @typedef {Needs & CircuitData} ProgramData
 * @typedef {object} CircuitData
 * @property {string} code
 * @property {number[]} sections The words at which the upward and the downward pass of each phase start.
 * @property {string} inputs The values of the first slots.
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
  /**
   * @param {ProgramData} data
   * @param {Workspace} [workspace] One that was made with room for this program.
   */
  constructor(data, workspace = new Workspace([data])) {
    const { code, words, sections, inputs, selectors, root, ratios, logScale } = data;
    const first = workspace.usedWords;
    workspace.usedWords += words;
    unpackPairs(code, workspace.code.subarray(2 * first));
    this.workspace = workspace;
    /** The instructions of the upward and of the downward pass of each phase. */
    this.passes = sections.slice(1).map((stop, i) => decode(workspace.code, first + sections[i], first + stop));
    this.inputs = unpackDoubles(inputs);
    this.selectors = selectors;
    this.pieces = selectors.reduce((count, [, size]) => count * size, 1);
    this.root = root;
    this.ratios = unpackPairs(ratios);
    this.logScale = logScale;
    /** The slots, as the last case left them. */
    this.values = workspace.values;
    /** Whether they hold logarithms. */
    this.inLogs = false;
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
      this.load(false);
      values.set(weights, FIRST_INDICATOR);
      this.runCase(downward);
      const total = values[this.root];
      if (total > FLOOR * bound && total < Infinity) return Math.log(total) + this.logScale;
    }
    this.load(true);
    values.set(weights.map(Math.log), FIRST_INDICATOR);
    this.runCase(downward);
    return values[this.root] + this.logScale;
  }

  /**
   * Writes the posteriors of the last case. Those of an impossible case are NaN.
   * @param {Float64Array} out
   */
  readPosteriors(out) {
    const { values, ratios, inLogs } = this;
    for (let i = 0; i < out.length; i++) {
      const weight = values[ratios[2 * i]];
      const total = values[ratios[2 * i + 1]];
      out[i] = inLogs ? Math.exp(weight - total) : weight / total;
    }
  }

  /**
   * Sets up all that is the same in every case, unless the slots still hold it.
   * @param {boolean} inLogs
   */
  load(inLogs) {
    if (this.workspace.owner === this && this.inLogs === inLogs) return;
    this.workspace.owner = this;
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
    this.workspace.execute(this.passes[2 * phase], this.inLogs);
    if (downward) this.workspace.execute(this.passes[2 * phase + 1], this.inLogs);
  }
}
