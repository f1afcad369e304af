// Finds the state that a value stands for, and says what was probably meant when there is none.

/**
 * The compiler resolves every value that can name a state, so that the rules are those of the Python module.
 * @typedef {object} DomainData
 * @property {string[]} states
 * @property {(posteriors: Float64Array, first: number) => Record<string, number>} label Names one posterior.
 * @property {[boolean | number, number][]} [aliases] The booleans and numbers that stand for a state.
 * @property {number[]} [bounds] Where the states are intervals, all their bounds in ascending order.
 * @property {number[]} [owners] The state that holds each gap and each bound in turn; negative if none or two do.
 */

export const UNOBSERVED = -1;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const LISTED_NAMES = 12;

/** @param {unknown} value */
export function isMissing(value) {
  return value === null || value === undefined || value === "" || Number.isNaN(value);
}

/** @param {unknown} value */
export function quote(value) {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 200));
  return Object(value) === value ? Object.prototype.toString.call(value) : String(value);
}

/**
 * Returns the end of an error message: the valid names, with those first that share most pairs of letters with `name`.
 * @param {unknown} name
 * @param {Iterable<string>} valid
 */
export function validNames(name, valid) {
  const pairsOf = (/** @type {string} */ text) => [...text.toLowerCase().matchAll(/(?=(..))/g)].map(([, pair]) => pair);
  const given = new Set(pairsOf(quote(name)));
  const scored = [...valid].map(quote).map((text) => {
    const pairs = pairsOf(text);
    return { text, likeness: pairs.filter((pair) => given.has(pair)).length / (pairs.length + given.size) };
  });
  const nearest = scored.sort((a, b) => b.likeness - a.likeness).slice(0, LISTED_NAMES);
  return `valid names: ${nearest.map(({ text }) => text).join(", ")}${scored.length > LISTED_NAMES ? ", ..." : ""}`;
}

/** The states of a variable. A number or a boolean names the state that spells it, and never a position. */
export class Domain {
  /** @param {DomainData} data */
  constructor({ states, label, aliases = [], bounds = [], owners = [] }) {
    this.states = Object.freeze(states);
    this.label = label;
    /** @type {Map<unknown, number>} */
    this.positions = new Map(aliases);
    states.forEach((state, position) => this.positions.set(state, position));
    this.bounds = bounds;
    this.owners = owners;
  }

  /**
   * Returns the readings in a Float32Array as doubles. One that is a bound or a state in its own precision becomes
   * exactly that, since merely widened, 0.4 would lie above the bound 0.4.
   * @param {Float32Array} readings
   */
  widened(readings) {
    const numbers = [...this.bounds, ...this.positions.keys()].filter((known) => typeof known === "number");
    const exact = new Map(numbers.map((number) => [Math.fround(number), number]));
    return Float64Array.from(readings, (reading) => exact.get(reading) ?? reading);
  }

  /**
   * Returns the position of the state that a value stands for, or of the interval that it falls into.
   * @param {unknown} value
   * @param {string} variable The name to use in an error.
   * @returns {number}
   */
  position(value, variable) {
    const position = this.positions.get(value);
    if (position !== undefined) return position;
    if (typeof value === "bigint") return this.position(Number(value), variable);
    const isReading = typeof value === "number" || (typeof value === "string" && DECIMAL.test(value));
    if (!isReading || this.owners.length === 0 || isMissing(value)) {
      throw new RangeError(`${quote(variable)} has no state ${quote(value)}; ${validNames(value, this.states)}`);
    }
    const reading = Number(value);
    const below = this.bounds.filter((bound) => bound < reading).length;
    const owner = this.owners[2 * below + (this.bounds[below] === reading ? 1 : 0)];
    if (owner >= 0) return owner;
    const cause = `${reading} lies in no interval of ${quote(variable)}, or in two`;
    throw new RangeError(`${cause}; give the state; ${validNames("", this.states)}`);
  }
}
