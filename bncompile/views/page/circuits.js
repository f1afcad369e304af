// The wiring of each circuit, node by node. In a circuit of blocks, a node is a slot.
//
// Both kinds of wiring give a node as a sum of terms, each of which is a list of the nodes that it multiplies.

import { unpackPairs } from "../../../targets/javascript/packing.js";
import { data, product, range } from "./data.js";

const SLOT_OF_ONE = 1;

/** A small circuit, whose picture has each sum and product. */
class ScalarWiring {
  constructor({ inputs, operations }) {
    this.inputs = inputs;
    this.operations = operations;
    this.size = inputs.length + operations.length;
  }

  /** Returns the slot of an input, or nothing for a sum or a product. */
  inputSlot(node) {
    return this.inputs[node];
  }

  nodeOfInput(slot) {
    return this.inputs.indexOf(slot);
  }

  operation(node) {
    return this.operations[node - this.inputs.length];
  }

  termCount(node) {
    const { isSum, operands } = this.operation(node);
    return isSum ? operands.length : 1;
  }

  term(node, number) {
    const { isSum, operands } = this.operation(node);
    return isSum ? [operands[number]] : operands;
  }

  parents(node) {
    return range(this.size).filter((other) => this.operation(other)?.operands.includes(node));
  }

  bagOf(node) {
    return this.operation(node).bag;
  }

  /** Returns the id of the node in the picture that stands for this one. */
  pictured(node) {
    return `n${node}`;
  }
}

/** A block that is described by axes. Each of its three tables lies in C order over its own. */
class DenseWiring {
  constructor({ sizes, axes, left, right }, first) {
    this.sizes = sizes;
    this.out = { axes, first };
    this.operands = [left, right].map((own) => ({ ...own, slots: own.slots && unpackPairs(own.slots) }));
    this.summed = left.axes.filter((axis) => !axes.includes(axis));
  }

  entries(axes) {
    return product(axes.map((axis) => this.sizes[axis]));
  }

  /** Sets the coordinates, along some axes, to those of a cell of a table over these axes. */
  locate(cell, axes, coordinates = []) {
    for (let i = axes.length - 1, rest = cell; i >= 0; i--) {
      coordinates[axes[i]] = rest % this.sizes[axes[i]];
      rest = Math.floor(rest / this.sizes[axes[i]]);
    }
    return coordinates;
  }

  slotAt({ axes, first, slots }, coordinates) {
    const cell = axes.reduce((outer, axis) => outer * this.sizes[axis] + coordinates[axis], 0);
    return slots ? slots[cell] : first + cell;
  }

  term(node, number) {
    const coordinates = this.locate(number, this.summed, this.locate(node - this.out.first, this.out.axes));
    return this.operands.map((operand) => this.slotAt(operand, coordinates));
  }

  /** Adds the results that read a node to a set. */
  addParents(node, found) {
    for (const { axes, first, slots } of this.operands) {
      const free = this.out.axes.filter((axis) => !axes.includes(axis));
      const cells = slots ? positionsOf(node, slots) : [node - first];
      for (const cell of cells.filter((own) => own >= 0 && own < this.entries(axes))) {
        const coordinates = this.locate(cell, axes);
        for (const i of range(this.entries(free))) found.add(this.slotAt(this.out, this.locate(i, free, coordinates)));
      }
    }
  }
}

/** A large circuit, whose picture has its blocks. The dense ones come first. */
class BlockWiring {
  constructor({ blocks, dense, fanIn, operands }) {
    this.blocks = blocks;
    this.dense = dense.map((block, number) => new DenseWiring(block, blocks[number].first));
    this.size = blocks.at(-1).first + blocks.at(-1).size;
    this.firstSparse = blocks[dense.length]?.first ?? this.size;
    this.operands = unpackPairs(operands);
    const fanIns = unpackPairs(fanIn);
    /** Where the terms of each sparse node start. */
    this.starts = new Int32Array(this.size - this.firstSparse + 1);
    for (let i = 1; i < this.starts.length; i++) this.starts[i] = this.starts[i - 1] + fanIns[i - 1];
  }

  inputSlot(node) {
    return node < this.blocks[0].first ? node : undefined;
  }

  nodeOfInput(slot) {
    return slot;
  }

  blockOf(node) {
    return lastAtMost(node, this.blocks.length, (number) => this.blocks[number].first);
  }

  termCount(node) {
    const dense = this.dense[this.blockOf(node)];
    const i = node - this.firstSparse;
    return dense ? dense.entries(dense.summed) : this.starts[i + 1] - this.starts[i];
  }

  term(node, number) {
    const at = 2 * (this.starts[node - this.firstSparse] + number);
    const pair = this.dense[this.blockOf(node)]?.term(node, number) ?? [this.operands[at], this.operands[at + 1]];
    const factors = pair.filter((factor) => factor !== SLOT_OF_ONE);
    return factors.length > 0 ? factors : [SLOT_OF_ONE];
  }

  parents(node) {
    const found = new Set();
    for (const block of this.dense) block.addParents(node, found);
    for (const position of positionsOf(node, this.operands)) {
      found.add(this.firstSparse + lastAtMost(position >> 1, this.starts.length, (i) => this.starts[i]));
    }
    return [...found];
  }

  bagOf(node) {
    return this.blocks[this.blockOf(node)].bag;
  }

  pictured(node) {
    return `k${this.blockOf(node)}`;
  }
}

function positionsOf(wanted, numbers) {
  const positions = [];
  for (let at = numbers.indexOf(wanted); at >= 0; at = numbers.indexOf(wanted, at + 1)) positions.push(at);
  return positions;
}

/** Returns the last of `count` ascending keys that is at most `limit`, or -1. */
function lastAtMost(limit, count, keyOf) {
  let [low, high] = [-1, count];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (keyOf(middle) <= limit) low = middle;
    else high = middle;
  }
  return low;
}

const wirings = new Map();

/** Returns the wiring of a circuit, by its number, or null if the page does not hold it. */
export function wiringOf(number) {
  const circuit = data.circuits[number];
  if (!circuit?.program) return null;
  if (!wirings.has(number)) wirings.set(number, new (circuit.blocks ? BlockWiring : ScalarWiring)(circuit));
  return wirings.get(number);
}

/** Returns the nodes that a node reads. */
export function operandsOf(wiring, node) {
  if (wiring.inputSlot(node) !== undefined) return [];
  return range(wiring.termCount(node)).flatMap((number) => wiring.term(node, number));
}
