// Turns evidence by name into the values of the indicators.

import { Domain, UNOBSERVED, isMissing, quote, validNames } from "./domain.js";

/** @import { DomainData } from "./domain.js" */

/**
 * @typedef {object} VocabularyData
 * @property {DomainData[]} domains Variables with the same states share one.
 * @property {[string, number][]} variables The name and the domain of each variable, and then of each query.
 * @property {number} queries How many of those are queries.
 * @property {[string, string[]][]} families The queries that were written for each vertex or edge, by common name.
 * @property {string[]} pruned The variables that were compiled out.
 */

/**
 * A variable or a query. Its indicators lie from `first` on among the weights of a case.
 * @typedef {{ name: string, number: number, domain: Domain, first: number, size: number, isQuery: boolean }} Variable
 */

/**
 * Returns the entries of a Map or of a plain object. Anything else is refused, since it would read as empty.
 * @param {unknown} mapping
 * @param {string} what
 * @returns {[unknown, unknown][]}
 */
export function entriesOf(mapping, what) {
  if (mapping instanceof Map) return [...mapping];
  if (isRecord(mapping)) return Object.entries(Object(mapping));
  throw new TypeError(`${what} must be a plain object or a Map, not ${quote(mapping)}`);
}

/**
 * Returns whether an object holds all its data in its own fields, and none in getters or fields that it inherits.
 * @param {unknown} value
 * @returns {boolean}
 */
function isRecord(value) {
  if (Object.prototype.toString.call(value) !== "[object Object]") return false;
  const kind = Object.getPrototypeOf(value);
  if (kind === null || Object.getPrototypeOf(kind) === null) return true;
  const members = Object.values(Object.getOwnPropertyDescriptors(kind));
  return members.every((member) => typeof member.value === "function") && isRecord(kind);
}

/**
 * Returns a copy of some evidence, and of the lists and likelihoods in it, that runs no code when it is read.
 * @param {unknown} evidence
 * @returns {Map<unknown, unknown>}
 */
function withoutGetters(evidence) {
  const findings = new Map(entriesOf(evidence, "evidence"));
  for (const [name, finding] of findings) {
    if (Array.isArray(finding)) findings.set(name, [...finding]);
    else if (isRecord(finding)) findings.set(name, new Map(Object.entries(Object(finding))));
  }
  return findings;
}

/**
 * Returns the factor by which the weights of one variable can raise a value.
 * @param {Float64Array} weights
 */
export function boundOf(weights) {
  return weights.reduce((largest, weight) => Math.max(largest, weight), 1);
}

/** Holds one case at a time. */
export class Encoder {
  /** @param {VocabularyData} data */
  constructor({ domains, variables, queries, families, pruned }) {
    const shared = domains.map((data) => new Domain(data));
    let count = 0;
    /** @type {Variable[]} */
    this.variables = variables.map(([name, kind], number) => {
      const size = shared[kind].states.length;
      const isQuery = number >= variables.length - queries;
      count += size;
      return { name, number, domain: shared[kind], first: count - size, size, isQuery };
    });
    /** @type {Map<unknown, Variable>} */
    this.byName = new Map(this.variables.map((variable) => [variable.name, variable]));
    /** @type {Map<unknown, string[]>} */
    this.families = new Map(families);
    this.pruned = pruned;
    this.weights = new Float64Array(count);
    /** How high the weights can raise a value. */
    this.bound = 1;
    /** @type {Variable[]} The queries that have findings. */
    this.given = [];
    /** How many cases have been begun. */
    this.turn = 0;
  }

  /**
   * @param {unknown} name
   * @returns {Variable}
   */
  variable(name) {
    const variable = this.byName.get(name) ?? (typeof name === "number" ? this.byName.get(`${name}`) : undefined);
    if (variable !== undefined) return variable;
    const members = this.families.get(name);
    if (members) throw new RangeError(`${quote(name)} has a variable for each element, such as ${quote(members[0])}`);
    if (this.pruned.some((pruned) => pruned === name)) {
      throw new RangeError(`${quote(name)} was compiled out; add it to --targets or --observed`);
    }
    const names = this.variables.map((known) => known.name);
    throw new RangeError(`there is no variable ${quote(name)}; ${validNames(name, names)}`);
  }

  /**
   * Returns the variables that some names, or a single name, stand for. `cut` stands for each `cut(x)`.
   * @param {string | Iterable<string>} names
   */
  listed(names) {
    const members = (typeof names === "string" ? [names] : [...names]).flatMap((n) => this.families.get(n) ?? [n]);
    return members.map((name) => this.variable(name));
  }

  clear() {
    this.turn++;
    this.weights.fill(1);
    this.bound = 1;
    if (this.given.length > 0) this.given = [];
  }

  /**
   * Replaces the case.
   * @param {any} evidence
   */
  enter(evidence) {
    this.clear();
    if (evidence === undefined || evidence === null) return;
    const { turn } = this;
    if (Object.getPrototypeOf(evidence) === Object.prototype) {
      for (const name in evidence) this.add(this.variable(name), evidence[name]);
    } else {
      for (const [name, finding] of entriesOf(evidence, "evidence")) this.add(this.variable(name), finding);
    }
    // A getter, such as a framework's computed value, has asked the model something, and so has replaced this case.
    if (this.turn !== turn) this.enter(withoutGetters(evidence));
  }

  /**
   * Adds what is known of a variable: nothing, a state, some states, or a likelihood.
   * @param {Variable} variable
   * @param {unknown} finding
   */
  add(variable, finding) {
    if (isMissing(finding)) return;
    if (typeof finding !== "object") {
      this.observe(variable, variable.domain.position(finding, variable.name));
      return;
    }
    const isChoice = Array.isArray(finding) || finding instanceof Set;
    const weights = isChoice ? choiceWeights(variable, finding) : likelihoodWeights(variable, finding);
    this.weights.set(weights, variable.first);
    this.bound *= boundOf(weights);
    if (variable.isQuery) this.given.push(variable);
  }

  /**
   * @param {Variable} variable
   * @param {number} position
   */
  observe(variable, position) {
    if (position === UNOBSERVED) return;
    const { first, size } = variable;
    for (let i = first; i < first + size; i++) this.weights[i] = 0;
    this.weights[first + position] = 1;
    if (variable.isQuery) this.given.push(variable);
  }
}

/**
 * @param {Variable} variable
 * @param {unknown[] | Set<unknown>} allowed
 */
function choiceWeights({ name, domain, size }, allowed) {
  if (Array.isArray(allowed) && allowed.length === size && allowed.every((state) => Object(state) instanceof Number)) {
    throw new RangeError(
      `${quote(name)} is given as many numbers as it has states, which could be weights or states; ` +
        "write an object of weights for a likelihood, or a Set for one of some states",
    );
  }
  const weights = new Float64Array(size);
  for (const state of allowed) weights[domain.position(state, name)] = 1;
  return weights;
}

/**
 * @param {Variable} variable
 * @param {unknown} likelihood
 */
function likelihoodWeights({ name, domain, size }, likelihood) {
  const title = `a likelihood for ${quote(name)}`;
  const entries = entriesOf(likelihood, title);
  const weights = new Float64Array(size).fill(NaN);
  for (const [state, weight] of entries) {
    if (typeof weight !== "number" || !(weight >= 0 && weight < Infinity)) {
      throw new RangeError(`${title} needs finite weights that are not negative, but has ${quote(weight)}`);
    }
    weights[domain.position(state, name)] = weight;
  }
  if (entries.length !== size || weights.some(Number.isNaN)) {
    const states = domain.states.map(quote).join(", ");
    throw new RangeError(`${title} needs one weight for each of ${states}; 0 rules one out`);
  }
  return weights;
}
