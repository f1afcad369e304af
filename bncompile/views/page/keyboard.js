// The keys that work outside the fields of the page.

import { fit, middleOf, panBy, sight, stage, zoomBy } from "./camera.js";
import { items } from "./data.js";
import { byId } from "./dom.js";
import { selectedNodes } from "./marks.js";
import { picture } from "./picture.js";
import { select, state, toggleState } from "./state.js";

export const ZOOM_STEP = 1.5;
const PAN_STEP = 80;
const DIRECTIONS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

export const KEY_HELP = [
  ["/", "Find a variable."],
  ["← ↑ → ↓", "Pan. With Shift, go to the next node."],
  ["Enter", "Go to the middle node, and then to its details."],
  ["1 to 9", "Observe that state of the selected variable."],
  ["Shift", "With a click, allow one more state."],
  ["+ − 0", "Zoom in, zoom out, and fit."],
  ["Esc", "Clear the selection."],
];

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

function actionFor({ key, shiftKey, target }) {
  const item = items.get(state.selection);
  if (key === "/") return () => byId("search").select();
  if (key === "Escape") return () => select(null);
  if (/^[1-9]$/.test(key) && key <= item?.states.length) return () => toggleState(item, key - 1, false);
  if (picture.nodes.size === 0) return null;
  if (key === "+" || key === "=") return () => zoomBy(ZOOM_STEP);
  if (key === "-") return () => zoomBy(1 / ZOOM_STEP);
  if (key === "0") return fit;
  if (key === "Enter" && (target === stage || target === document.body)) {
    return state.selection === null ? () => stepTowards(0, 0) : () => byId("details").focus();
  }
  if (!DIRECTIONS.has(key) || target.closest("aside")) return null;
  const [dx, dy] = DIRECTIONS.get(key);
  return shiftKey ? () => stepTowards(dx, dy) : () => panBy(-PAN_STEP * dx, -PAN_STEP * dy);
}

/** Selects the nearest node in a direction, or without a selection the one nearest to the middle of the stage. */
function stepTowards(dx, dy) {
  const [start] = selectedNodes();
  const from = middleOf(start ? picture.nodes.get(start).box : sight());
  let [nearest, least] = [null, Infinity];
  for (const [id, { box }] of picture.nodes) {
    const [x, y] = [middleOf(box).x - from.x, middleOf(box).y - from.y];
    const [ahead, aside] = [x * dx + y * dy, Math.abs(x * dy - y * dx)];
    const cost = !start ? Math.hypot(x, y) : ahead > 1 ? ahead + 2 * aside : Infinity;
    if (cost < least && isSelectable(id)) [nearest, least] = [id, cost];
  }
  if (nearest !== null) select(nearest, { reveal: true, isPassing: start !== undefined });
}

/** The moral graph may have hidden variables, of which the page knows nothing. */
export function isSelectable(id) {
  return id[0] !== "v" || items.has(id);
}
