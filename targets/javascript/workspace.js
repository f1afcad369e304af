// The memory in which circuits run, and the kernels that are bound to it.

import { GATHER } from "./instructions.js";
import { logKernels } from "./logarithms.js";
import { matrixKernel, vectorKernels } from "./matrices.js";
import { sumKernels } from "./sums.js";

/** @import { Block, Instruction } from "./instructions.js" */

/**
 * What a circuit needs of a workspace.
 * @typedef {object} Needs
 * @property {number} slots
 * @property {number} words The length of its code.
 * @property {number} scratch The doubles in which its matrices are packed.
 * @property {string} [kernels] The WebAssembly that multiplies them, if it has any.
 */

/**
 * The circuits of a model take turns in one workspace. Its arrays are then constants to the engine that compiles the
 * kernels, which makes those about 1.7 times as fast.
 */
export class Workspace {
  /** @param {Needs[]} programs */
  constructor(programs) {
    const slots = programs.reduce((most, own) => Math.max(most, own.slots), 0);
    const scratch = programs.reduce((most, own) => Math.max(most, own.scratch), 0);
    const words = programs.reduce((total, own) => total + own.words, 0);
    const bytes = 8 * (slots + words + scratch);
    const binary = programs.find(({ kernels }) => kernels)?.kernels;
    const vectors = binary ? vectorKernels(binary, bytes) : null;
    const buffer = vectors?.buffer ?? new ArrayBuffer(bytes);

    this.values = new Float64Array(buffer, 0, slots);
    /** The code of all the circuits, end to end. */
    this.code = new Int32Array(buffer, 8 * slots, 2 * words);
    this.usedWords = 0;
    /** @type {object | null} The program whose constants the slots hold. */
    this.owner = null;
    const tables = new Int32Array(buffer, 8 * (slots + words), 2 * scratch);
    this.execute = executor(this.values, this.code, vectors && matrixKernel(vectors, this.code, tables));
  }
}

/**
 * Returns the function that hands instructions to their kernels.
 * @param {Float64Array} values
 * @param {Int32Array} code
 * @param {((block: Block) => void) | null} multiply
 */
function executor(values, code, multiply) {
  const { sparseSums, gather, tileSums } = sumKernels(values, code);
  const { sparseLogSums, tileLogSums } = logKernels(values, code);

  /**
   * @param {Block} block
   * @param {boolean} inLogs
   */
  function runTiles(block, inLogs) {
    const { tiles } = block;
    const kernel = inLogs ? tileLogSums : tileSums;
    for (let at = 0; at < tiles.length; at += 4) {
      kernel(block, tiles[at], tiles[at + 1], tiles[at + 2], tiles[at + 3] > 0);
    }
  }

  /**
   * @param {Instruction[]} instructions
   * @param {boolean} inLogs
   */
  return (instructions, inLogs) => {
    for (let i = 0; i < instructions.length; i++) {
      const instruction = instructions[i];
      const { kind, block } = instruction;
      if (block !== null) {
        if (multiply !== null && !inLogs && block.columns.size > 1) multiply(block);
        else runTiles(block, inLogs);
      } else if (kind === GATHER) gather(instruction);
      else if (inLogs) sparseLogSums(instruction);
      else sparseSums(instruction);
    }
  };
}
