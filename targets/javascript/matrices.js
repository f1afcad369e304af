// Runs dense blocks as products of matrices in WebAssembly, whose vectors are several times as fast as plain loops.

import { unpackBytes } from "./packing.js";

/** @import { Block } from "./instructions.js" */

const PAGE_BYTES = 65536;

/**
 * Returns the kernels of `matrices.wat` with their memory, or null where the host lacks or forbids WebAssembly.
 * @param {string} binary
 * @param {number} bytes
 */
export function vectorKernels(binary, bytes) {
  try {
    const compiled = new WebAssembly.Module(unpackBytes(binary));
    const memory = new WebAssembly.Memory({ initial: Math.ceil(bytes / PAGE_BYTES) });
    const { exports } = new WebAssembly.Instance(compiled, { workspace: { memory } });
    const { pack, multiply } = /** @type {Record<string, (...addresses: number[]) => void>} */ (exports);
    return { buffer: memory.buffer, pack, multiply };
  } catch {
    return null;
  }
}

/**
 * Returns the function that runs a block of two or more columns. The slots must lie at the start of the memory.
 * @param {NonNullable<ReturnType<typeof vectorKernels>>} kernels
 * @param {Int32Array} code
 * @param {Int32Array} scratch
 */
export function matrixKernel({ pack, multiply }, code, scratch) {
  let used = 0;
  const address = () => scratch.byteOffset + 4 * used;
  const append = (/** @type {number} */ slots) => (scratch[used++] = 8 * slots);

  /**
   * Lists how far each inner position moves in the left operand, and in the right one.
   * @param {Block} block
   */
  function listInner({ inner }) {
    for (let at = inner.terms; at < inner.cells; at++) append(code[at]);
  }

  /**
   * Lists, for each panel, where its two pairs of columns lie in the right operand, and then in a row of the result.
   * The pairs overlap where fewer than four columns remain. No panel has a single column, and no two share one.
   * @param {Block} block
   */
  function listPanels({ columns: { size, terms } }) {
    for (let low = 0, width; low < size; low += width) {
      width = size - low === 5 ? 3 : Math.min(size - low, 4);
      const high = low + width - 2;
      for (let i = 0; i < 4; i++) append(code[terms + 2 * ((i < 2 ? low : high) + (i % 2)) + 1]);
      append(low);
      append(high);
    }
  }

  /**
   * Lists where each row lies in the left operand, and in the result. The last repeats up to a multiple of four.
   * @param {Block} block
   */
  function listRows({ rows: { size, terms, cells } }) {
    for (let row = 0; row < size || row % 4 > 0; row++) {
      const at = 2 * Math.min(row, size - 1);
      append(code[terms + at]);
      append(code[cells + at]);
    }
  }

  /** @param {Block} block */
  return (block) => {
    used = 0;
    const inner = address();
    listInner(block);
    const panels = address();
    listPanels(block);
    const rows = address();
    listRows(block);
    const packed = address();

    const { tiles } = block;
    for (let at = 0; at < tiles.length; at += 4) {
      const right = tiles[at + 1];
      if (at === 0 || right !== tiles[at - 3]) pack(8 * right, inner, panels, rows, packed);
      multiply(8 * tiles[at], 8 * tiles[at + 2], tiles[at + 3], inner, panels, rows, packed);
    }
  };
}
