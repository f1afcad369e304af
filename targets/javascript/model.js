// The calls that a compiled model offers.

import { forEachCase } from "./batches.js";
import { quote } from "./domain.js";
import { Encoder } from "./evidence.js";
import { Program } from "./program.js";
import { Workspace } from "./workspace.js";

/** @import { Variable, VocabularyData } from "./evidence.js" */
/** @import { ProgramData } from "./program.js" */

/**
 * @typedef {object} ModelData
 * @property {VocabularyData} vocabulary
 * @property {number[]} targets The network's variables that have posteriors.
 * @property {(posteriors: Float64Array) => Record<string, Record<string, number>>} labelTargets
 * @property {{ queries: number[], program: ProgramData }[]} variants The network alone, then in order of size.
 */

export class ImpossibleEvidence extends RangeError {
  constructor() {
    super("the evidence is impossible: it has probability zero");
    this.name = "ImpossibleEvidence";
  }
}

/** A circuit of the network, with some of the queries. Its code is unpacked on first use. */
class Variant {
  /**
   * @param {Variable[]} answered The network's targets, and then this circuit's queries.
   * @param {ProgramData} data
   * @param {Workspace} workspace
   */
  constructor(answered, data, workspace) {
    /** @type {Map<Variable, number>} Where the posterior of each starts. */
    this.offsets = new Map();
    let count = 0;
    for (const variable of answered) {
      this.offsets.set(variable, count);
      count += variable.size;
    }
    this.posteriors = new Float64Array(count);
    this.unpack = () => new Program(data, workspace);
    /** @type {Program | null} */
    this.unpacked = null;
  }

  get program() {
    return (this.unpacked ??= this.unpack());
  }

  /**
   * Returns where the posterior of a variable starts among `posteriors`.
   * @param {Variable} variable
   */
  offset(variable) {
    const first = this.offsets.get(variable);
    if (first === undefined) throw new RangeError(`${quote(variable.name)} has no posterior; add it to --targets`);
    return first;
  }
}

/** Exact inference on one network. No call affects the answer to another. */
export class Model {
  /** @param {ModelData} data */
  constructor({ vocabulary, targets, labelTargets, variants }) {
    this.encoder = new Encoder(vocabulary);
    const { variables } = this.encoder;
    const own = variables.filter(({ isQuery }) => !isQuery);
    this.VARIABLES = Object.freeze(Object.fromEntries(own.map(({ name, domain }) => [name, domain.states])));
    this.QUERIES = Object.freeze(variables.slice(own.length).map(({ name }) => name));
    this.targets = targets.map((number) => variables[number]);
    this.labelTargets = labelTargets;
    const workspace = new Workspace(variants.map(({ program }) => program));
    this.variants = variants.map(({ queries, program }) => {
      const answered = [...this.targets, ...queries.map((number) => variables[number])];
      return new Variant(answered, program, workspace);
    });
  }

  /**
   * @param {string} name
   * @param {unknown} [evidence]
   */
  posterior(name, evidence) {
    const variable = this.encoder.variable(name);
    this.encoder.enter(evidence);
    const variant = this.variantFor(variable);
    if (this.run(variant, true) === -Infinity) throw new ImpossibleEvidence();
    return variable.domain.label(variant.posteriors, variant.offset(variable));
  }

  /**
   * @param {unknown} [evidence]
   * @param {string | Iterable<string> | null} [names]
   */
  marginals(evidence, names) {
    if (names !== undefined && names !== null) return this.someMarginals(evidence, this.encoder.listed(names));
    this.encoder.enter(evidence);
    const variant = this.variantFor(null);
    if (this.run(variant, true) === -Infinity) throw new ImpossibleEvidence();
    return this.labelTargets(variant.posteriors);
  }

  /** @param {unknown} [evidence] */
  probability(evidence) {
    return Math.exp(this.logProbability(evidence));
  }

  /** @param {unknown} [evidence] */
  logProbability(evidence) {
    this.encoder.enter(evidence);
    return this.run(this.variantFor(null), false);
  }

  /**
   * @param {unknown} cases
   * @param {string | Iterable<string> | null} [names]
   */
  predictProba(cases, names) {
    const variables = names === undefined || names === null ? this.targets : this.encoder.listed(names);
    const columns = variables.map(() => /** @type {number[][]} */ ([]));
    forEachCase(this.encoder, cases, () => {
      this.forEachPosterior(variables, (i, posteriors, first) => {
        const row = new Array(variables[i].size);
        for (let state = 0; state < row.length; state++) row[state] = posteriors[first + state];
        columns[i].push(row);
      });
    });
    return Object.fromEntries(variables.map(({ name }, i) => [name, columns[i]]));
  }

  /** @param {unknown} cases */
  scoreSamples(cases) {
    /** @type {number[]} */
    const scores = [];
    forEachCase(this.encoder, cases, () => scores.push(this.run(this.variantFor(null), false)));
    return scores;
  }

  /**
   * @param {unknown} evidence
   * @param {Variable[]} variables
   */
  someMarginals(evidence, variables) {
    /** @type {[string, Record<string, number>][]} */
    const entries = [];
    this.encoder.enter(evidence);
    const logTotal = this.forEachPosterior(variables, (i, posteriors, first) => {
      entries.push([variables[i].name, variables[i].domain.label(posteriors, first)]);
    });
    if (logTotal === -Infinity) throw new ImpossibleEvidence();
    return Object.fromEntries(entries);
  }

  /**
   * Hands over some posteriors of the case that has been entered, and returns the logarithm of its probability.
   * Each circuit that is needed runs once.
   * @param {Variable[]} variables
   * @param {(i: number, posteriors: Float64Array, first: number) => void} take
   */
  forEachPosterior(variables, take) {
    let logTotal = variables.length === 0 ? this.run(this.variantFor(null), false) : NaN;
    /** @type {Variant[]} */
    const done = [];
    for (let i = 0; i < variables.length; i++) {
      const variant = this.variantFor(variables[i]);
      if (!done.includes(variant)) {
        logTotal = this.run(variant, true);
        done.push(variant);
      }
      take(i, variant.posteriors, variant.offset(variables[i]));
    }
    return logTotal;
  }

  /**
   * Returns the smallest circuit that knows the queries with findings, and `asked` if that is a query.
   * @param {Variable | null} asked
   */
  variantFor(asked) {
    const { given } = this.encoder;
    const needed = asked?.isQuery ? [...given, asked] : given;
    if (needed.length === 0) return this.variants[0];
    const variant = this.variants.find(({ offsets }) => needed.every((query) => offsets.has(query)));
    if (variant !== undefined) return variant;
    const [all, observed] = [new Set(needed), given].map((queries) => Array.from(queries, ({ name }) => name));
    throw new RangeError(
      `the queries ${all.join(", ")} were too large to compile together unasked; ` +
        `compile with --observed ${observed.join(",")}, or combine them in a query of their own`,
    );
  }

  /**
   * Runs the case that has been entered, and returns the logarithm of its probability.
   * @param {Variant} variant
   * @param {boolean} downward Whether to fill the variant's posteriors too.
   */
  run({ program, posteriors }, downward) {
    const logTotal = program.run(this.encoder.weights, this.encoder.bound, downward);
    if (downward) program.readPosteriors(posteriors);
    return logTotal;
  }
}
