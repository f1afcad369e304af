// Pans and zooms the picture with a mouse, a wheel or fingers.

import { panBy, stage, zoomBy } from "./camera.js";

/** A press that moves by fewer pixels than this is a click. */
const CLICK_SLACK = 6;

/** Where each pointer that is down was last seen, in the pixels of the stage. */
const pointers = new Map();
let isDragging = false;

export function listenToGestures() {
  stage.addEventListener("wheel", onWheel, { passive: false });
  stage.addEventListener("pointerdown", onPointerDown);
  addEventListener("pointermove", onPointerMove);
  addEventListener("pointerup", onPointerUp);
  addEventListener("pointercancel", onPointerUp);
  // Chromium would go on to fling a quick drag, although nothing scrolls, and spend the next tap on stopping that.
  stage.addEventListener("touchmove", (event) => isDragging && event.preventDefault(), { passive: false });
  // The end of a drag is no click. One from the keyboard has no `detail`.
  stage.addEventListener("click", (event) => isDragging && event.detail > 0 && event.stopPropagation(), true);
}

function pointOf({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** A pinch on a touchpad comes as a wheel with the control key. */
function onWheel(event) {
  event.preventDefault();
  const { x, y } = pointOf(event);
  zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002)), x, y);
}

function onPointerDown(event) {
  if (event.button !== 0) return;
  pointers.set(event.pointerId, pointOf(event));
  isDragging = pointers.size > 1;
}

/** The picture follows the middle of the pointers, and grows with the distance between them. */
function onPointerMove(event) {
  const [from, to] = [pointers.get(event.pointerId), pointOf(event)];
  if (from === undefined || (!isDragging && distance(from, to) < CLICK_SLACK)) return;
  isDragging = true;
  const before = grip();
  pointers.set(event.pointerId, to);
  const after = grip();
  panBy(after.x - before.x, after.y - before.y);
  if (before.span > 0 && after.span > 0) zoomBy(after.span / before.span, after.x, after.y);
}

function onPointerUp({ pointerId }) {
  pointers.delete(pointerId);
}

function grip() {
  const [first, second = first] = pointers.values();
  return { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2, span: distance(first, second) };
}

function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}
