// What the page shows, and the actions that change it. Each action is one step in the browser's history.

import { MODEL_VIEWS, addressOf, queryOfCircuit, stateAt } from "./address.js";
import { objectionTo } from "./answers.js";
import { data, isBag, isBlock, isNode, items } from "./data.js";
import { withStateToggled } from "./findings.js";

/** `circuit` is a number, `piece` has a position for each of its selectors, and `selection` is an id or null. */
export const state = { view: null, circuit: 0, piece: [], selection: null, findings: null, notice: "" };

export const shownCircuit = () => data.circuits[state.circuit];
export const showsModel = () => MODEL_VIEWS.includes(state.view);

let onChange;

/** Starts from the address. `render` is then called with the state before each change, and how to show the change. */
export function followAddress(defaultView, render) {
  onChange = render;
  const restore = () => apply(stateAt(location.hash, defaultView), { reveal: true });
  addEventListener("popstate", restore);
  restore();
}

function apply(changes, how) {
  const before = { ...state };
  Object.assign(state, { notice: "" }, changes);
  // A query is never shown beside the circuit of another.
  const own = items.get(state.selection)?.circuit ?? state.circuit;
  if (own !== state.circuit) Object.assign(state, { circuit: own, piece: [] });
  onChange(before, how);
}

function navigate(changes, how = {}) {
  apply(changes, how);
  const address = addressOf(state);
  try {
    if (address !== location.hash) history[how.isPassing ? "replaceState" : "pushState"](null, "", address);
  } catch (error) {
    // A sandboxed frame has no history of its own, and the page works without.
    if (error.name !== "SecurityError") throw error;
  }
}

export function showView(view) {
  const staysSelected = !MODEL_VIEWS.includes(view) || items.has(state.selection);
  navigate({ view, selection: staysSelected ? state.selection : null }, { reveal: true });
}

/** A query that is selected gives way to that of the new circuit. */
export function showCircuit(circuit) {
  const item = items.get(state.selection);
  const selection = item?.kind === "query" ? queryOfCircuit(circuit)?.id : item?.id;
  navigate({ circuit, piece: [], selection: selection ?? null }, { reveal: true });
}

export function showPiece(piece) {
  navigate({ piece });
}

/** With `how.reveal`, the picture moves to the selection. With `how.isPassing`, the step replaces the last one. */
export function select(selection, how = {}) {
  const needsCircuit = isBlock(selection) || isNode(selection);
  const view = needsCircuit ? "circuit" : isBag(selection) && showsModel() ? "tree" : state.view;
  navigate({ selection, view }, how);
}

export function setFindings(findings) {
  const { still } = data.answers;
  const notice = still ? `The findings of this page are fixed. ${still.reason}` : objectionTo(findings);
  if (notice) apply({ notice }, {});
  else navigate({ findings });
}

export function toggleState(item, position, isOneOfSeveral) {
  setFindings(withStateToggled(state.findings, item, position, isOneOfSeveral));
}
