// Findings are a Map from an item to a weight for each of its states. A Map is never changed once it is in use.

import { data, itemsByName } from "./data.js";
import { formatNumber } from "./format.js";

export const STARTING_FINDINGS = new Map(
  data.answers.findings.map(([name, weights]) => [itemsByName.get(name), weights]),
);

export const isLikelihood = (weights) => weights.some((weight) => weight !== 0 && weight !== 1);
export const allowedStates = (item, weights) => item.states.filter((_, state) => weights[state] > 0);

/** Returns the findings with other weights for one item or, given null, without its finding. */
export function withFinding(findings, item, weights) {
  const changed = new Map(findings);
  if (weights === null) changed.delete(item);
  else changed.set(item, weights);
  return changed;
}

/** Observes a state, or takes it back if that was the finding. With `isOneOfSeveral`, the other states stay. */
export function withStateToggled(findings, item, state, isOneOfSeveral) {
  const alone = item.states.map((_, other) => Number(other === state));
  const old = findings.get(item);
  if (old === undefined) return withFinding(findings, item, alone);
  if (old.every((weight, other) => weight === alone[other])) return withFinding(findings, item, null);
  if (!isOneOfSeveral || isLikelihood(old)) return withFinding(findings, item, alone);
  return withFinding(findings, item, old.map((weight, other) => (other === state ? 1 - weight : weight)));
}

export function areSameFindings(some, others) {
  return some.size === others.size && [...some].every(([item, weights]) => `${others.get(item)}` === `${weights}`);
}

export function describeFinding(item, weights) {
  if (!isLikelihood(weights)) return `${item.name} = ${allowedStates(item, weights).join(" or ") || "no state"}`;
  return `${item.name} ~ ${item.states.map((state, i) => `${state}: ${formatNumber(weights[i], 6)}`).join(", ")}`;
}
