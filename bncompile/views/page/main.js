// Starts the page: it connects the controls to the actions, and shows each change of the state.

import { MODEL_VIEWS, VIEWS } from "./address.js";
import { updateAnswers } from "./answers.js";
import { fit, isFar, onResize, stage, zoomBy } from "./camera.js";
import { circuitName, costSheet, markCosts } from "./costs.js";
import { data, items } from "./data.js";
import { byId, refreshLive } from "./dom.js";
import { areSameFindings } from "./findings.js";
import { listenToGestures } from "./gestures.js";
import { ZOOM_STEP, isSelectable, onKey } from "./keyboard.js";
import { cardList, markInList } from "./list.js";
import { markSelection } from "./marks.js";
import { showDetails, showFindings, showNotice } from "./panel.js";
import { isDrawn, mountPicture } from "./picture.js";
import { listenToSearch } from "./search.js";
import { followAddress, select, setFindings, showCircuit, showView, showsModel, state, toggleState } from "./state.js";

/** The views that have no picture: how to build each, and how to mark the selection in it. */
const SHEETS = new Map([
  ["list", { build: cardList, mark: markInList }],
  ["cost", { build: costSheet, mark: markCosts }],
]);
const tabs = [...document.querySelectorAll("[data-view]")];

function render(before, how) {
  const hasNewFindings = before.findings === null || !areSameFindings(before.findings, state.findings);
  const hasNewView = before.view !== state.view || (before.circuit !== state.circuit && !showsModel());
  if (hasNewFindings) {
    updateAnswers(state.findings);
    showFindings();
  }
  showNotice();
  if (hasNewView) mountView();
  if (hasNewView || before.selection !== state.selection) showDetails();
  if (hasNewView || before.selection !== state.selection || how.reveal) {
    (SHEETS.get(state.view)?.mark ?? markSelection)(how.reveal);
  }
  if (before.view !== null && (hasNewFindings || `${before.piece}` !== `${state.piece}`)) refreshLive();
}

function mountView() {
  const sheet = SHEETS.get(state.view);
  for (const tab of tabs) tab.ariaCurrent = tab.dataset.view === state.view;
  byId("circuits").hidden = showsModel() || data.circuits.length < 2;
  byId("circuits").selectedIndex = state.circuit;
  byId("picture").hidden = sheet !== undefined;
  byId("sheet").hidden = sheet === undefined;
  byId("sheet").replaceChildren(sheet?.build() ?? "");
  mountPicture();
}

function onClick({ target, shiftKey }) {
  const isOnStage = stage.contains(target);
  const item = items.get(target.closest("[data-item]")?.dataset.item);
  const row = target.closest("[data-state]");
  const id = target.closest("[data-select]")?.dataset.select ?? (isOnStage ? (item?.id ?? "") : undefined);
  // From far off, a click cannot be meant for one row, so it comes closer instead.
  if (row && !(isOnStage && isFar())) toggleState(item, Number(row.dataset.state), shiftKey);
  else if (id !== undefined) select(id && isSelectable(id) ? id : null, { reveal: !isOnStage || isFar() });
}

for (const tab of tabs) {
  tab.hidden = !VIEWS.includes(tab.dataset.view);
  tab.onclick = () => showView(tab.dataset.view);
}
byId("circuits").append(...data.circuits.map((circuit) => new Option(`of ${circuitName(circuit)}`)));
byId("circuits").onchange = ({ target }) => showCircuit(target.selectedIndex);
byId("clear").onclick = () => setFindings(new Map());
byId("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
byId("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
byId("fit").onclick = fit;
document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
new ResizeObserver(onResize).observe(stage);
listenToGestures();
listenToSearch();
const firstModelView = MODEL_VIEWS.find((view) => SHEETS.has(view) || isDrawn(view));
followAddress(VIEWS.includes(data.opening.view) ? data.opening.view : firstModelView, render);
