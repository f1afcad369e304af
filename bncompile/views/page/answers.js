// The priors, and the posteriors under the findings. They come from the runtime or, on a still page, from the compiler.

import { Model } from "../../../targets/javascript/model.js";
import { data, items, itemsByName } from "./data.js";
import { withFinding } from "./findings.js";

const { still } = data.answers;
const model = still ? null : new Model(data.answers.model);
const answered = [...items.values()].filter((item) => item.indicators);

/**
 * An answer has `posteriors` by item, the `logTotal` of the findings and, where there is no posterior for an item, one
 * of the `excuses`. If the findings are impossible, `clash` holds some of their items that are already impossible.
 */
export const answers = { prior: still ? stored(still.prior) : inferred(new Map()), current: null };

export function updateAnswers(findings) {
  answers.current = findings.size === 0 ? answers.prior : still ? stored(still.posterior) : inferred(findings);
  if (answers.current.logTotal === -Infinity) answers.current.clash = clashAmong(findings);
}

/** Returns the posteriors under the findings and one more state. There are none if the model cannot have that too. */
export function posteriorsGiven(findings, item, position) {
  const weights = item.states.map((_, other) => (other === position ? (findings.get(item)?.[other] ?? 1) : 0));
  const extended = withFinding(findings, item, weights);
  return objectionTo(extended) ? new Map() : inferred(extended).posteriors;
}

/** Returns why the model cannot take these findings, or nothing if it can. */
export function objectionTo(findings) {
  const absent = [...findings.keys()].find((item) => !item.indicators);
  if (absent) return `${absent.name} cannot be observed. ${excuseFor(absent)}`;
  enterFindings(findings);
  return missingCircuit(null);
}

/** Returns why an item has no posterior. */
export function excuseFor(item) {
  if (still && !data.circuits.length) return still.reason;
  if (!item.indicators) return "It was compiled out. To keep it, name it in --targets or --observed.";
  if (answers.current.clash) return "It has no posterior, since the findings are impossible.";
  return answers.current.excuses.get(item) ?? "Its posterior would take too long to work out.";
}

function stored({ posteriors, logTotal, utility }) {
  const byItem = new Map(posteriors.map(([name, posterior]) => [itemsByName.get(name), posterior]));
  return { posteriors: byItem, logTotal, utility, excuses: new Map(), clash: null };
}

function inferred(findings) {
  enterFindings(findings);
  const queries = answered.filter((item) => item.kind === "query");
  const excuses = new Map(queries.map((query) => [query, missingCircuit(query)]).filter(([, excuse]) => excuse));
  const asked = answered.filter((item) => !excuses.has(item));
  const posteriors = new Map();
  const logTotal = model.forEachPosterior(asked.map(variableOf), (i, values, first) => {
    posteriors.set(asked[i], values.slice(first, first + asked[i].states.length));
  });
  return { posteriors: logTotal > -Infinity ? posteriors : new Map(), logTotal, excuses, clash: null };
}

function variableOf(item) {
  return model.encoder.variable(item.name);
}

function enterFindings(findings) {
  model.encoder.enter(evidenceOf(findings));
}

function evidenceOf(findings) {
  const likelihood = (item, weights) => new Map(item.states.map((state, i) => [state, weights[i]]));
  return new Map([...findings].map(([item, weights]) => [item.name, likelihood(item, weights)]));
}

/** Returns why no circuit knows both a query and those that the entered findings observe, or nothing if one does. */
function missingCircuit(query) {
  try {
    model.variantFor(query && variableOf(query));
    return "";
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return `${error.message[0].toUpperCase()}${error.message.slice(1)}.`;
  }
}

/** Drops each finding without which the rest are still impossible. */
function clashAmong(findings) {
  const kept = new Map(findings);
  for (const [item, weights] of findings) {
    kept.delete(item);
    if (model.logProbability(evidenceOf(kept)) > -Infinity) kept.set(item, weights);
  }
  return new Set(kept.keys());
}
