// Decodes the instructions of a circuit. They are the C runtime's, with each word as a pair of integers.
//
// Every scalar of the circuit has a slot in an array of values. A term is the pair of slots whose values it multiplies.

export const SPARSE = 0;
export const GATHER = 1;
export const DENSE = 2;
const HEAD = 6;

/** Some axes of a dense block as one: how far each of its positions moves in the operands, and in the result. */
export class Axis {
  /**
   * @param {Int32Array} code
   * @param {number} at
   */
  constructor(code, at) {
    this.size = code[at];
    /** Where the code lists a term for each position. */
    this.terms = at + 2;
    /** Where it lists a cell for each, at every other place. */
    this.cells = this.terms + 2 * this.size;
    this.end = this.cells + 2 * this.size;
  }
}

/**
 * A dense block is cut into tiles, each of which is a stack of matrix products:
 * out[stack, row, column] = the sum over inner of left[stack, row, inner] * right[stack, inner, column].
 */
export class Block {
  /**
   * @param {Int32Array} code
   * @param {number} body
   * @param {number} out
   * @param {number} count The number of tiles.
   */
  constructor(code, body, out, count) {
    const loops = body + 4;
    const loopsEnd = loops + 6 * code[body + 2];
    this.stack = new Axis(code, loopsEnd);
    this.rows = new Axis(code, this.stack.end);
    this.columns = new Axis(code, this.rows.end);
    this.inner = new Axis(code, this.columns.end);
    /** Three slots for each tile: where its left operand, its right operand and its result start. */
    this.tiles = new Int32Array(3 * count);
    for (let tile = 0; tile < count; tile++) {
      const starts = [code[body], code[body + 1], out];
      for (let loop = loops, rest = tile; loop < loopsEnd; loop += 6) {
        const position = rest % code[loop];
        rest = (rest - position) / code[loop];
        for (let i = 0; i < 3; i++) starts[i] += position * code[loop + 2 + i];
      }
      this.tiles.set(starts, 3 * tile);
    }
  }
}

/**
 * An instruction has units that write to the slots from `out` on. A unit of a sparse one is a sum of `fanIn` terms,
 * that of a gather copies two slots, and that of a dense one is `fanIn` tiles which add to the same cells.
 */
export class Instruction {
  /**
   * @param {Int32Array} code
   * @param {number} at
   */
  constructor(code, at) {
    this.kind = code[at];
    this.units = code[at + 2];
    this.out = code[at + 4];
    this.fanIn = code[at + 5];
    this.body = at + HEAD;
    this.block = this.kind === DENSE ? new Block(code, this.body, this.out, this.units * this.fanIn) : null;
  }
}

/**
 * Returns the instructions between two words of the code.
 * @param {Int32Array} code
 * @param {number} start
 * @param {number} stop
 */
export function decode(code, start, stop) {
  const instructions = [];
  for (let word = start; word < stop; word += code[2 * word + 1]) instructions.push(new Instruction(code, 2 * word));
  return instructions;
}
