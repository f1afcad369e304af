// Decodes the instructions of a circuit. They are the C runtime's, with each word as a pair of integers.
//
// Every scalar of the circuit has a slot in an array of values. A term is the pair of slots whose values it multiplies.

// The kinds of instruction, besides sparse sums.
export const GATHER = 1;
const DENSE = 2;

const HEAD = 6;

/** Some axes of a dense block as one: how far each of its positions moves in the operands, and in the result. */
class Axis {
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
 * A dense block is cut into tiles: out[row, column] = the sum over inner of left[row, inner] * right[inner, column].
 * In a block of one column, a row may move in the right operand too.
 */
export class Block {
  /**
   * @param {Int32Array} code
   * @param {Instruction} instruction
   */
  constructor(code, { body, out, units, fanIn }) {
    const loops = body + 4;
    const stack = new Axis(code, loops + 6 * code[body + 2]);
    const rows = new Axis(code, stack.end);
    this.columns = new Axis(code, rows.end);
    this.inner = new Axis(code, this.columns.end);
    // The code stacks its tiles. A stack of single sums is taken as the rows of one tile.
    const isSums = this.columns.size === 1;
    this.rows = isSums ? stack : rows;
    const height = isSums ? 1 : stack.size;

    /** For each tile: the first slots of its left operand, its right operand and its result, and whether it adds. */
    this.tiles = new Int32Array(4 * units * fanIn * height);
    for (let number = 0, at = 0; at < this.tiles.length; number++) {
      const starts = [code[body], code[body + 1], out];
      for (let loop = loops, rest = number; rest > 0; loop += 6) {
        const position = rest % code[loop];
        rest = (rest - position) / code[loop];
        for (let i = 0; i < 3; i++) starts[i] += position * code[loop + 2 + i];
      }
      for (let s = 0; s < 2 * height; s += 2) {
        this.tiles[at++] = starts[0] + code[stack.terms + s];
        this.tiles[at++] = starts[1] + code[stack.terms + s + 1];
        this.tiles[at++] = starts[2] + code[stack.cells + s];
        this.tiles[at++] = number % fanIn > 0 ? 1 : 0;
      }
    }
  }
}

/**
 * Runs one tile, given the slots at which its operands and its result start. It may add to what the result holds.
 * @typedef {(block: Block, left: number, right: number, out: number, adding: boolean) => void} TileKernel
 */

/**
 * An instruction has units that write to the slots from `out` on. A unit of a sparse one is a sum of `fanIn` terms,
 * that of a gather copies two slots, and that of a dense one is `fanIn` stacks which add to the same cells.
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
    /** @type {Block | null} */
    this.block = this.kind === DENSE ? new Block(code, this) : null;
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
