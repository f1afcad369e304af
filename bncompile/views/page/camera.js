// Which part of the picture is in sight. The camera is the picture's point at the top left, and the pixels to a unit.

import { byId } from "./dom.js";

const MAX_ZOOM = 6;
const READING_ZOOM = 1.3;
/** Below this zoom, the rows of a card are too small to read or to hit. */
const FAR_ZOOM = 0.4;
const LEGIBLE_ZOOM = 0.7;

export const stage = byId("stage");
export const camera = { x: 0, y: 0, zoom: 1, whole: null, isFitted: false };
export const isFar = () => camera.zoom < FAR_ZOOM;
export const middleOf = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

export function sight() {
  return { x: camera.x, y: camera.y, width: stage.clientWidth / camera.zoom, height: stage.clientHeight / camera.zoom };
}

export function aim(x, y, zoom = camera.zoom) {
  if (!camera.whole || !(zoom > 0)) return;
  Object.assign(camera, { x, y, zoom, isFitted: false });
  const { width, height } = sight();
  stage.querySelector("svg").setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  byId("cards").style.transform = `scale(${zoom}) translate(${-x}px, ${-y}px)`;
  stage.classList.toggle("far", isFar());
}

/** Moves the picture by some pixels. */
export function panBy(dx, dy) {
  aim(camera.x - dx / camera.zoom, camera.y - dy / camera.zoom);
}

/** Zooms about a point of the stage, which is given in pixels. */
export function zoomBy(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  if (!camera.whole) return;
  const zoom = Math.min(Math.max(camera.zoom * factor, zoomToFit(camera.whole) / 2), MAX_ZOOM);
  const shift = 1 / camera.zoom - 1 / zoom;
  aim(camera.x + x * shift, camera.y + y * shift, zoom);
}

export function fit() {
  if (camera.whole) centreOn(camera.whole, zoomToFit(camera.whole));
  camera.isFitted = true;
}

/** A picture that filled the stage goes on filling it. Any other stays where it is. */
export function onResize() {
  if (camera.isFitted) fit();
  else aim(camera.x, camera.y);
}

/** Brings some boxes into sight at a size that can be read, and leaves the camera alone if they already are. */
export function reveal(boxes) {
  if (boxes.length === 0) return;
  const union = boxes.reduce(unionOf);
  if (camera.zoom >= LEGIBLE_ZOOM && encloses(sight(), union)) return;
  const zoom = Math.min(0.85 * zoomToFit(union, MAX_ZOOM), camera.zoom < LEGIBLE_ZOOM ? 1 : camera.zoom);
  centreOn(union, zoom);
}

function zoomToFit({ width, height }, most = READING_ZOOM) {
  return Math.min((0.96 * stage.clientWidth) / width, (0.96 * stage.clientHeight) / height, most);
}

function centreOn(box, zoom) {
  const { x, y } = middleOf(box);
  aim(x - stage.clientWidth / zoom / 2, y - stage.clientHeight / zoom / 2, zoom);
}

export function unionOf(a, b) {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const [right, bottom] = [Math.max(a.x + a.width, b.x + b.width), Math.max(a.y + a.height, b.y + b.height)];
  return { x, y, width: right - x, height: bottom - y };
}

function encloses(outer, { x, y, width, height }) {
  return x >= outer.x && y >= outer.y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height;
}
