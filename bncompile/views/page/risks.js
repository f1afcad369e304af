// The view of a topology or a fault tree, coloured by risk under the findings, as `views/risk.py` colours a picture.

import { answers, posteriorsGiven } from "./answers.js";
import { card } from "./cards.js";
import { data, items, itemsByName } from "./data.js";
import { chip, element, live, note, paged, rebuilt, section, setText, svgElement } from "./dom.js";
import { allowedStates } from "./findings.js";
import { formatNumber, formatProbability, formatState } from "./format.js";
import { state } from "./state.js";

const MOST_LABELS = 12;
const RANKED_AT_ONCE = 15;

/** Returns an item and the position of one of its states, unless the page lacks it. */
function eventNamed([name, stateName]) {
  const item = itemsByName.get(name);
  return item && [item, item.states.indexOf(stateName)];
}

const topEvent = data.risk?.top && eventNamed(data.risk.top);
const measuredEvents = new Map(data.risk?.states.map(eventNamed).filter(Boolean));
const risksByAnswer = new WeakMap();

/** Returns the `figures` by item, the greatest first, the few `riskiest` items, and the `thresholds` of the shades. */
function currentRisks() {
  if (!risksByAnswer.has(answers.current)) {
    const figures = new Map(riskFigures().sort(([, a], [, b]) => b - a));
    const riskiest = [...figures.keys()].slice(0, MOST_LABELS);
    const [greatest = 0] = figures.values();
    risksByAnswer.set(answers.current, { figures, riskiest, thresholds: thresholdsBelow(Math.min(greatest, 1)) });
  }
  return risksByAnswer.get(answers.current);
}

/** Fussell and Vesely's importance is 1 − P(top | works) / P(top), which is also 1 − P(works | top) / P(works). */
function riskFigures() {
  const { posteriors } = answers.current;
  const known = [...measuredEvents].filter(([item]) => posteriors.has(item));
  if (!topEvent) return known.map(([item, position]) => [item, posteriors.get(item)[position]]);
  const givenTop = posteriorsGiven(state.findings, ...topEvent);
  return known.flatMap(([item, failed]) => {
    const [now, then] = [posteriors.get(item), givenTop.get(item)];
    if (!then || now.includes(0)) return [];
    const rise = now[failed] < 0.5 ? then[failed] - now[failed] : now[1 - failed] - then[1 - failed];
    return [[item, Math.abs(rise) > 1e-13 * Math.min(...now) ? rise / now[1 - failed] : 0]];
  });
}

/** The thresholds run 0.3, 0.1, 0.03 and so on. */
function thresholdsBelow(greatest) {
  if (greatest < 1e-300) return [];
  const exponent = Math.ceil(Math.log10(greatest));
  const rounded = [0, 1, 2, 3].flatMap((below) => [3, 1].map((digit) => Number(`${digit}e${exponent - below}`)));
  return rounded.filter((threshold) => threshold < greatest).slice(0, data.risk.shades.length - 1);
}

function shadeOf(item) {
  const { figures, thresholds } = currentRisks();
  return data.risk.shades.at(thresholds.findIndex((least) => figures.get(item) >= least * (1 - 1e-9)));
}

function figureOf(item) {
  const figure = currentRisks().figures.get(item);
  return figure === undefined ? "–" : formatProbability(figure, 3);
}

/** Returns the state that the findings leave an item in, if they observe it. */
function observedState(item) {
  const allowed = allowedStates(item, state.findings.get(item) ?? []);
  return allowed.length === 1 ? allowed[0] : "";
}

/** Colours the picture, and has each of its parts stand for an item. */
export function addRisks(picture) {
  if (data.risk.parts) addTopology(picture);
  else addFaultTree(picture);
}

function paintNode({ element: node, valueLine }, item, measured, describe) {
  const line = describe && valueLine();
  live(node, () => {
    const { colour, fill } = shadeOf(measured);
    node.firstElementChild.setAttribute("stroke", colour);
    node.firstElementChild.setAttribute("fill", fill);
    node.classList.toggle("observed", state.findings.has(item));
    if (line) setText(line, describe());
  });
}

function paintEdge(edge, measured, thickness) {
  const path = edge.querySelector("path");
  live(path, () => {
    const { colour, width } = shadeOf(measured);
    path.setAttribute("stroke", colour);
    path.setAttribute("stroke-width", thickness(width));
  });
}

function addFaultTree({ nodes, edges }) {
  for (const [id, node] of nodes) {
    const item = items.get(id);
    if (!item) continue;
    const occurs = item.states.indexOf("true");
    paintNode(node, item, item, () => `p = ${formatState(answers.current.posteriors.get(item), occurs, 3)}`);
  }
  for (const { element: edge, head } of edges) paintEdge(edge, items.get(head), (width) => (width + 1) / 2);
}

function addTopology(picture) {
  const vertices = picture.nodes;
  const edges = new Map(picture.edges.map((edge) => [edge.element.classList[1], edge]));
  const places = labelPlaces(picture.edges);
  Object.assign(picture, { nodes: new Map(), edges: [] });
  for (const [name, ...variables] of data.risk.parts) {
    const [own, measured] = variables.map((variable) => itemsByName.get(variable));
    const part = vertices.get(name) ?? edges.get(name);
    const item = own ?? measured;
    if (vertices.has(name)) paintNode(part, item, measured, measuredEvents.has(measured) && (() => figureOf(measured)));
    else if (item) addLink(part.element, item, measured, places.get(part));
    part.element.dataset.select = item?.id ?? "";
    if (item) picture.nodes.set(item.id, part);
  }
}

/** Returns how far along each edge its label lies. Those of edges that run side by side are spread out. */
function labelPlaces(edges) {
  const bundles = new Map();
  for (const edge of edges) {
    const ends = [edge.tail, edge.head].sort().join();
    bundles.set(ends, [...(bundles.get(ends) ?? []), edge]);
  }
  const place = (edge, i, { length }) => [edge, (edge.tail < edge.head ? i + 1 : length - i) / (length + 1)];
  return new Map([...bundles.values()].flatMap((bundle) => bundle.map(place)));
}

/** Makes a link easy to hit, and labels it while it is observed or among the riskiest. */
function addLink(edge, item, measured, place) {
  const path = edge.querySelector("path");
  const { x, y } = path.getPointAtLength(place * path.getTotalLength());
  const label = svgElement("text", { class: "link-label", x, y: y + 3, "data-select": item.id });
  edge.append(svgElement("path", { class: "reach", d: path.getAttribute("d") }));
  edge.parentNode.append(label);
  paintEdge(edge, measured, (width) => width);
  live(label, () => {
    const { figures, thresholds, riskiest } = currentRisks();
    const isRisky = figures.size <= MOST_LABELS || figures.get(measured) >= thresholds.at(-1);
    const isAmongFirst = riskiest.includes(measured);
    const observed = observedState(item) && `${item.name} = ${observedState(item)}`;
    setText(label, observed || (isRisky && isAmongFirst ? `${item.name} · ${figureOf(measured)}` : ""));
    for (const part of [edge, label]) part.classList.toggle("observed", state.findings.has(item));
  });
}

/** Returns the card of the top event, unless that is selected and so on show already. */
export function topEventCard() {
  const [item] = topEvent ?? [];
  return item && item.id !== state.selection && section("Top event", [element("div.card-list", null, card(item))]);
}

/** Returns what the panel shows while nothing is selected. */
export function riskOverview() {
  return [
    topEventCard(),
    element("h3.verbatim", null, data.risk.caption),
    rebuilt(ranking),
    note("Click a part of the picture, and then one of its states, to see what follows if it fails or works."),
  ];
}

function swatch({ colour, fill }) {
  return element("span.swatch", { style: `border-color: ${colour}; background: ${fill}` });
}

function ranking() {
  const { figures, thresholds } = currentRisks();
  const isGateOfTree = (item) => !data.risk.parts && item.formula !== undefined;
  const ranked = [...figures.keys()].filter((item) => !isGateOfTree(item));
  if (ranked.length === 0) return note("There are no figures under these findings.");
  const meanings = [...thresholds.map((least) => `≥ ${formatNumber(least, 3)}`), "less"];
  const keys = meanings.map((meaning, i) => element("span", null, swatch(data.risk.shades[i]), meaning));
  const row = (item) =>
    element("div", null, swatch(shadeOf(item)), chip(item.id, item.name), element("span.figure", null, figureOf(item)));
  const legend = thresholds.length > 0 && element("p.note.legend", null, keys);
  return [legend, paged("div.risks", ranked.length, RANKED_AT_ONCE, (i) => row(ranked[i]))];
}
