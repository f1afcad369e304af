// Shows one picture at a time, and the details of whatever is selected.
// A node's class says what it stands for: v3 a variable, q0 a query, i3 an indicator, b7 a bag or one of its blocks.
// Names reach the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const items = new Map(data.items.map((item) => [item.id, item]));
const indicators = new Map(data.items.map((item) => [item.indicator, item.id]));
const stage = byId("stage");
const state = { view: "network", circuit: 0, selected: null };
const MAX_MATCHES = 12, MAX_COST_ROWS = 2000, MAX_ZOOM = 8, READING_ZOOM = 1.5;

const circuit = () => data.circuits[state.circuit];
const count = (n) => n.toLocaleString("en-US");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const probability = (p) => (p && p < 1e-4 ? p.toExponential(2) : p.toFixed(4));
const isPerCircuit = (view) => view === "tree" || view === "circuit";
const isBag = (id) => id?.[0] === "b";

// ---- Building elements

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const note = (text) => element("p", { className: "note" }, text);
const heading = (text) => element("h3", {}, text);

function chip(id) {
  if (!isBag(id) && !items.has(id)) return element("span", { className: "chip" }, "(hidden)");
  const label = isBag(id) ? `bag ${id.slice(1)}` : items.get(id).name;
  return element("button", { className: "chip", onclick: () => select(id, true) }, label);
}

function bar(share, kind) {
  const filled = element("span", {});
  filled.style.width = percent(share);
  return element("span", { className: `bar ${kind}` }, filled);
}

// `alignment` has a < or a > for each column.
function table(header, rows, alignment) {
  const row = (tag) => (cells) =>
    element("tr", {}, ...cells.map((cell, i) => element(tag, { className: alignment[i] === "<" ? "text" : "" }, cell)));
  const head = element("thead", {}, ...(header ? [row("th")(header)] : []));
  return element("table", {}, head, element("tbody", {}, ...rows.map(row("td"))));
}

// ---- Pan and zoom. The camera is a point of the picture, and the pixels to one of its units.

const camera = { x: 0, y: 0, zoom: 1, whole: null };

function aim(x, y, zoom) {
  Object.assign(camera, { x, y, zoom });
  const width = stage.clientWidth / zoom, height = stage.clientHeight / zoom;
  stage.querySelector("svg")?.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
}

const fitting = (box) => Math.min(stage.clientWidth / box.width, stage.clientHeight / box.height, READING_ZOOM);
const frame = (box, margin) => aim(box.x + box.width / 2, box.y + box.height / 2, fitting(box) * margin);
const fit = () => camera.whole && frame(camera.whole, 0.96);

function zoomBy(factor, dx = 0, dy = 0) {
  if (!camera.whole) return;
  const zoom = Math.min(Math.max(camera.zoom * factor, fitting(camera.whole) / 2), MAX_ZOOM);
  const shift = 1 / camera.zoom - 1 / zoom;
  aim(camera.x + dx * shift, camera.y + dy * shift, zoom);
}

// Bring the marked nodes into sight, unless the whole picture can be read as it is.
function reveal() {
  const boxes = [...stage.querySelectorAll(".marked")].map((node) => node.getBoundingClientRect());
  if (!boxes.length || fitting(camera.whole) > 0.7) return fit();
  const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((box) => box[side])));
  const { x, y } = new DOMPoint(left, top).matrixTransform(stage.querySelector("svg").getScreenCTM().inverse());
  frame({ x, y, width: (right - left) / camera.zoom, height: (bottom - top) / camera.zoom }, 0.8);
}

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const box = stage.getBoundingClientRect();
  const factor = Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002));
  zoomBy(factor, event.clientX - box.left - box.width / 2, event.clientY - box.top - box.height / 2);
}, { passive: false });

stage.addEventListener("pointerdown", (down) => {
  if (down.button) return;
  const { x, y } = camera, node = down.target.closest(".node");
  let dragged = false;
  stage.setPointerCapture(down.pointerId);
  stage.onpointermove = (move) => {
    const dx = move.clientX - down.clientX, dy = move.clientY - down.clientY;
    dragged ||= Math.hypot(dx, dy) > 4;
    if (dragged) aim(x - dx / camera.zoom, y - dy / camera.zoom, camera.zoom);
  };
  stage.onpointerup = stage.onpointercancel = (up) => {
    stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
    const id = indicators.get(node?.classList[1]) ?? node?.classList[1];
    if (!dragged && up.type === "pointerup") select(isBag(id) || items.has(id) ? id : null, false);
  };
});

// ---- The selection

const bagsOf = (id) => circuit().bags.flatMap((bag, i) => (bag.variables.includes(id) ? [`b${i}`] : []));
const bagAt = (id) => circuit().bags[id.slice(1)];

function markedClasses() {
  const id = state.selected;
  if (id === null) return new Set();
  return new Set(isBag(id) ? [id, ...bagAt(id).variables] : [id, items.get(id).indicator, ...bagsOf(id)]);
}

function mark() {
  const marked = markedClasses();
  for (const node of document.querySelectorAll("#stage .node, #cost tbody tr")) {
    node.classList.toggle("marked", marked.has(node.classList[1]));
  }
  stage.classList.toggle("marking", stage.querySelector(".marked") !== null && isPerCircuit(state.view));
  const id = state.selected;
  byId("details").replaceChildren(...(id === null ? overview() : isBag(id) ? bagDetails(id) : itemDetails(id)));
}

function select(id, move) {
  state.selected = id;
  mark();
  if (move && state.view !== "cost") reveal();
}

// ---- The side panel and the table of costs

const byCost = () => circuit().bags.map((bag, i) => ({ ...bag, id: `b${i}` })).sort((a, b) => b.terms - a.terms);
const share = (terms) => terms / (circuit().sizes.terms || 1);
const facts = (pairs) => table(null, pairs.map(([name, value]) => [name, count(value)]), "<>");
const costs = (bags) =>
  table(null, bags.map((bag) => [chip(bag.id), bar(share(bag.terms), "cost"), percent(share(bag.terms))]), "<<>");

function overview() {
  const { query, sizes, bags, width } = circuit();
  return [
    element("h2", {}, query === null ? "The circuit" : `The circuit of ${query}`),
    note("Click a variable to see its table, and to mark its bags and blocks. Drag to pan, and scroll to zoom."),
    heading("Sizes"),
    facts([
      ["bags", bags.length], ["width", width], ["terms", sizes.terms], ["values", sizes.slots],
      ["sparse blocks", sizes.sparse_blocks], ["dense blocks", sizes.dense_blocks], ["levels", sizes.levels],
      ["pieces", sizes.pieces],
    ]),
    heading("Costliest bags"),
    costs(byCost().slice(0, 8)),
  ];
}

function conditionalTable({ title, scope, rows, count: total }) {
  const given = scope.map((id) => items.get(id)), own = given.pop();
  const labels = (number) => given.reduceRight((found, { states }) => {
    found.unshift(states[number % states.length]);
    number = Math.floor(number / states.length);
    return found;
  }, []);
  const header = [...given.map((item) => item.name), ...own.states];
  const body = rows.map((row, number) => [...labels(number), ...row.map(String)]);
  return [
    heading(title),
    note(`${own.name}${given.length ? " | " : ""}${given.map((item) => item.name).join(", ")}`),
    element("div", { className: "scroll" }, table(header, body, "<".repeat(given.length))),
    ...(total > rows.length ? [note(`The first ${count(rows.length)} of ${count(total)} rows.`)] : []),
  ];
}

function itemDetails(id) {
  const item = items.get(id), bags = byCost().filter((bag) => bag.variables.includes(id));
  const rows = item.posterior.map(([name, p]) => [name, bar(p, item.observed ? "observed" : ""), probability(p)]);
  return [
    element("h2", {}, item.name),
    note([id[0] === "q" ? "A query" : `${item.states.length} states`, ...(item.observed ? ["observed"] : [])].join(", ")),
    ...(rows.length ? [heading("Posterior"), table(null, rows, "<<>")] : []),
    ...item.tables.flatMap(conditionalTable),
    ...(bags.length ? [heading("Its bags, and their share of all terms"), costs(bags)] : []),
  ];
}

function bagDetails(id) {
  const bag = bagAt(id);
  return [
    element("h2", {}, `Bag ${id.slice(1)}`),
    note(`${percent(share(bag.terms))} of all terms`),
    heading("Variables"),
    element("div", {}, ...bag.variables.map(chip)),
    heading("Sizes"),
    facts([
      ["terms", bag.terms], ["blocks", bag.blocks], ["dense blocks", bag.dense],
      ...(bag.states === null ? [] : [["automaton states", bag.states]]),
    ]),
  ];
}

function costTable() {
  const all = byCost(), bags = all.slice(0, MAX_COST_ROWS), hasStates = circuit().query !== null;
  let sum = 0;
  const rows = bags.map((bag) => [
    chip(bag.id), count(bag.terms), bar(share(bag.terms), "cost"), percent(share(bag.terms)),
    percent(share((sum += bag.terms))), count(bag.blocks), count(hasStates ? bag.states : bag.dense),
    element("div", {}, ...bag.variables.map(chip)),
  ]);
  const header = ["bag", "terms", "", "share", "so far", "blocks", hasStates ? "states" : "dense", "variables"];
  const made = table(header, rows, "<><>>>><");
  bags.forEach((bag, i) => made.tBodies[0].rows[i].classList.add("bag", bag.id));
  const cut = all.length > bags.length ? ` These are the costliest ${count(bags.length)} of ${count(all.length)} bags.` : "";
  return [element("h2", {}, "Where the cost lies"), note(`A term is one product in the upward pass.${cut}`), made];
}

// ---- Views and search

function show(view) {
  state.view = view;
  for (const tab of byId("views").children) tab.setAttribute("aria-current", tab.dataset.view === view);
  byId("cost").hidden = view !== "cost";
  byId("picture").hidden = view === "cost";
  byId("cost").replaceChildren(...(view === "cost" ? costTable() : []));
  const template = byId(isPerCircuit(view) ? `${view}-${state.circuit}` : view);
  stage.replaceChildren(...(view === "cost" ? [] : [template.content.cloneNode(true)]));
  const box = stage.querySelector("svg")?.viewBox.baseVal;
  camera.whole = box && { x: box.x, y: box.y, width: box.width, height: box.height };
  fit();
  select(state.selected, true);
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const place = (item) => item.name.toLowerCase().indexOf(wanted);
  const found = data.items.filter((item) => place(item) >= 0);
  found.sort((a, b) => place(a) - place(b) || a.name.length - b.name.length);
  const choice = (item) => element("button", {
    onclick: () => {
      byId("matches").replaceChildren();
      select(item.id, true);
    },
  }, item.name);
  const choices = found.length ? found.slice(0, MAX_MATCHES).map(choice) : [note("No such variable")];
  byId("matches").replaceChildren(...(wanted ? choices : []));
}

for (const tab of byId("views").children) tab.onclick = () => show(tab.dataset.view);
byId("circuits").append(...data.circuits.map(({ query }) => new Option(query === null ? "network alone" : `query ${query}`)));
byId("circuits").hidden = data.circuits.length < 2;
byId("circuits").onchange = ({ target }) => {
  state.circuit = target.selectedIndex;
  if (isBag(state.selected)) state.selected = null;
  show(state.view);
};
byId("zoom-in").onclick = () => zoomBy(1.5);
byId("zoom-out").onclick = () => zoomBy(1 / 1.5);
byId("fit").onclick = fit;
byId("search").oninput = search;
byId("search").onkeydown = ({ key }) => {
  if (key === "Enter") byId("matches").querySelector("button")?.click();
};
document.onkeydown = (event) => {
  if (event.key === "Escape") {
    byId("matches").replaceChildren();
    select(null, false);
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").select();
  }
};
window.onresize = () => aim(camera.x, camera.y, camera.zoom);
show("network");
