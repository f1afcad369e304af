// Puts one of Graphviz's pictures on the stage, with cards on the network's nodes and values in the circuit's.

import { aim, camera, fit, middleOf, stage, unionOf } from "./camera.js";
import { card } from "./cards.js";
import { wiringOf } from "./circuits.js";
import { isBlock, items, numberOf, sum } from "./data.js";
import { byId, element, live, setClass, setText, svgElement } from "./dom.js";
import { formatLog, shiftOfLogs } from "./format.js";
import { addRisks } from "./risks.js";
import { shownCircuit, state } from "./state.js";
import { logValues } from "./values.js";

/** On the stage are `nodes` by id, each with its `element`, its `box` and its `groups`, and `edges` between them. */
export const picture = { key: null, nodes: new Map(), edges: [] };

const CARD_GAP = 16;
/** The width of the cards that have no arcs, as a multiple of their height. */
const LOOSE_ASPECT = 1.6;

/** Where the camera was when each picture was last on the stage, unless it showed the whole. */
const lastAims = new Map();

export const isDrawn = (key) => byId(key).content.querySelector("svg") !== null;

/** Shows the picture of the view, or empties the stage if it has none. */
export function mountPicture() {
  lastAims.set(picture.key, camera.whole && !camera.isFitted && [camera.x, camera.y, camera.zoom]);
  const key = ["tree", "circuit"].includes(state.view) ? `${state.view}-${state.circuit}` : state.view;
  const cards = element("div", { id: "cards" });
  Object.assign(picture, { key, nodes: new Map(), edges: [] });
  stage.replaceChildren(stage.parentElement.hidden ? "" : byId(key).content.cloneNode(true), cards);
  const svg = stage.querySelector("svg");
  const { x, y, width, height } = svg?.viewBox.baseVal ?? {};
  camera.whole = svg && { x, y, width, height };
  if (!svg) return;
  readGraph(svg.querySelector(".graph"));
  if (state.view === "network") addCards(cards);
  if (state.view === "risk") addRisks(picture);
  if (state.view === "circuit") addValues();
  if (lastAims.get(key)) aim(...lastAims.get(key));
  else fit();
}

/** A node's title is its id. Its classes name its groups: b7 for a bag, and i3 for the indicators of a variable. */
function readGraph(graph) {
  const { e: left, f: top } = graph.transform.baseVal.consolidate().matrix;
  const boxOf = (shape) => {
    const { x, y, width, height } = shape.getBBox();
    return { x: x + left, y: y + top, width, height };
  };
  for (const node of graph.querySelectorAll(".node")) {
    const [title, shape] = node.children;
    const box = boxOf(shape);
    const valueLine = () => centredLastLine(node, middleOf(box).x - left);
    picture.nodes.set(title.textContent, { element: node, box, groups: [...node.classList], valueLine });
  }
  for (const edge of graph.querySelectorAll(".edge")) {
    const [title, path] = edge.children;
    const [tail, head] = title.textContent.split("->");
    if (path) picture.edges.push({ element: edge, box: boxOf(path), tail, head });
  }
  for (const title of graph.querySelectorAll("title")) title.remove();
  for (const [id, node] of picture.nodes) node.element.dataset.select = id;
}

/** Empties the last line of a node's label, which the compiler has kept free for a value. */
function centredLastLine(node, x) {
  const line = [...node.querySelectorAll("text")].at(-1);
  line.replaceChildren();
  line.setAttribute("x", x);
  line.setAttribute("text-anchor", "middle");
  return line;
}

function addCards(layer) {
  const loose = [...items.values()].filter(({ id }) => !picture.nodes.has(id));
  const area = sum(loose.map(({ card: [width, height] }) => (width + CARD_GAP) * (height + CARD_GAP)));
  const width = Math.max(camera.whole.width, Math.sqrt(LOOSE_ASPECT * area));
  placeInRows(loose.filter(({ kind }) => kind !== "query"), width);
  placeInRows(loose.filter(({ kind }) => kind === "query"), width);
  for (const [id, node] of picture.nodes) {
    if (items.get(id).kind === "utility") continue;
    const { x, y, width, height } = node.box;
    node.element?.remove();
    node.element = layer.appendChild(card(items.get(id)));
    node.element.style.cssText = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px`;
  }
  // The arrow keys move among the nodes, so that Tab need not pass through them all.
  for (const button of layer.querySelectorAll("button")) button.tabIndex = -1;
}

/** Puts cards below all that the picture has so far, in a grid of about this width. */
function placeInRows(loose, room) {
  const width = loose.reduce((widest, { card: size }) => Math.max(widest, size[0]), 0);
  const columns = Math.max(Math.floor((room + CARD_GAP) / (width + CARD_GAP)), 1);
  for (let first = 0; first < loose.length; first += columns) {
    const y = camera.whole.y + camera.whole.height + CARD_GAP * (first === 0 ? 2 : 1);
    loose.slice(first, first + columns).forEach(({ id, card: [, height] }, column) => {
      const box = { x: column * (width + CARD_GAP), y, width, height };
      picture.nodes.set(id, { box, groups: [] });
      camera.whole = unionOf(camera.whole, box);
    });
  }
}

/** The value of a block is the sum of its results. */
function addValues() {
  for (const [id, node] of picture.nodes) {
    const line = node.valueLine();
    if (wiringOf(state.circuit) === null) continue;
    const [figure, shift] = [0, 1].map(() => line.appendChild(svgElement("tspan")));
    const { first, size } = isBlock(id) ? shownCircuit().blocks[numberOf(id)] : { first: numberOf(id), size: 1 };
    live(line, () => {
      const [now, before] = logValues(first, size);
      const moved = shiftOfLogs(now, before);
      setText(figure, `${size > 1 ? "Σ " : ""}${formatLog(now, 3)} `);
      setText(shift, moved.text);
      setClass(shift, moved.kind);
      node.element.classList.toggle("zero", now === -Infinity);
    });
  }
}
