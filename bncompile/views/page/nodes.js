// Follows a circuit in the panel: a block opens into its sums and products, and each node leads to its neighbours.

import { wiringOf } from "./circuits.js";
import { bagChip, blockChip, itemChip } from "./costs.js";
import { coordinatesOf, data, items, numberOf, product, range } from "./data.js";
import { chip, chipRow, element, heading, live, note, paged, rebuilt, section, setClass, setText } from "./dom.js";
import { counted, formatLog, formatNumber, shiftOfLogs } from "./format.js";
import { showPiece, shownCircuit, state } from "./state.js";
import { logValues } from "./values.js";

const NODES_AT_ONCE = 20;
const TERMS_IN_A_BLOCK = 4;
const TOO_LARGE_TO_OPEN =
  "The page does not hold the single sums and products of so large a circuit. Compile it for fewer --targets and " +
  "--observed to follow them.";

const INPUT_MEANINGS = {
  indicator: "An indicator is the weight that the findings give to its state.",
  parameter: "A parameter is an entry of a table that can be changed after compiling.",
  selector: "A selector is one in the pieces that give its variable this state, and zero in the others.",
};

const shownWiring = () => wiringOf(state.circuit);

/** Returns a node's `kind` and its `label`. An indicator also has its `item`, and a constant has no label. */
function describeNode(node) {
  const [wiring, { root, tunable, selectors }] = [shownWiring(), shownCircuit()];
  const slot = wiring.inputSlot(node);
  if (slot === undefined) {
    const kind = wiring.termCount(node) > 1 ? "sum" : "product";
    return { kind, label: node === root ? "root" : `${kind} ${node}` };
  }
  const holds = (first, size) => slot >= first && slot < first + size;
  const item = [...items.values()].find(({ indicators, states }) => holds(indicators?.first, states.length));
  if (item) return { kind: "indicator", label: `λ ${item.name} = ${item.states[slot - item.indicators.first]}`, item };
  const [name, first, shape] = tunable.find(([, start, sizes]) => holds(start, product(sizes))) ?? [];
  if (shape) return { kind: "parameter", label: `θ ${name}[${coordinatesOf(slot - first, shape).join(", ")}]` };
  const selector = selectors.findIndex((span) => holds(...span));
  if (selector < 0) return { kind: "constant", label: "" };
  const position = slot - selectors[selector][0];
  return { kind: "selector", label: `${selectorName(selector)} = ${selectorStates(selector)[position]}` };
}

function selectorName(number) {
  return items.get(shownCircuit().conditioned[number])?.name ?? `selector ${number + 1}`;
}

/** Where zeros have ruled out some of its variable's states, a selector's own go by number. */
function selectorStates(number) {
  const { selectors, conditioned } = shownCircuit();
  const [states, [, size]] = [items.get(conditioned[number])?.states, selectors[number]];
  return states?.length === size ? states : range(size).map((position) => `#${position + 1}`);
}

/** Returns the product of the values of some nodes, with how far it has moved. */
function liveValue(nodes, digits = 3, showsShift = true) {
  const [figure, shift] = [element("span.figure"), element("span")];
  return live(element("span.value", null, figure, shift), () => {
    const [now, before] = nodes.map((node) => logValues(node)).reduce(([a, b], [c, d]) => [a + c, b + d]);
    const moved = shiftOfLogs(now, before);
    setText(figure, formatLog(now, digits));
    setText(shift, showsShift ? moved.text : "");
    setClass(shift, moved.kind);
  });
}

function nodeChip(node, showsShift = false) {
  const { kind, label } = describeNode(node);
  const made = chip(`n${node}`, [label && element("span", null, label), liveValue([node], 3, showsShift)]);
  made.classList.add("node", kind);
  return made;
}

/** Lists the terms of a node, each with its factors and their product. */
function termList(node, step) {
  const wiring = shownWiring();
  return paged("div.terms", wiring.termCount(node), step, (number) => {
    const factors = wiring.term(node, number);
    const chips = factors.flatMap((factor, i) => [i > 0 && "×", nodeChip(factor)]);
    const value = factors.length > 1 && wiring.termCount(node) > 1 && liveValue(factors, 3, false);
    return element("div.term", null, element("span.sign", null, number > 0 ? "+" : "="), chipRow(chips), value);
  });
}

export function nodeDetails(id) {
  const [wiring, node] = [shownWiring(), numberOf(id)];
  const { kind, label, item } = describeNode(node);
  const isComputed = wiring.inputSlot(node) === undefined;
  const parents = wiring.parents(node);
  const block = isComputed && wiring.blockOf && blockChip(wiring.blockOf(node));
  const bag = isComputed && bagChip(`b${wiring.bagOf(node)}`);
  return [
    element(isComputed ? "h2.computed" : "h2", null, label || "Constant"),
    kind in INPUT_MEANINGS && note(INPUT_MEANINGS[kind]),
    chipRow([block, bag, item && itemChip(item.id)]),
    heading("Value"),
    element("p.headline", null, liveValue([node], 6)),
    rebuilt(() => state.findings.size > 0 && note(`Without findings, it is ${formatLog(logValues(node)[1], 6)}.`)),
    node === shownCircuit().root && meaningOfRoot(),
    isComputed && [element("h3.operand", null, "Operands"), termList(node, NODES_AT_ONCE)],
    parents.length > 0 && [
      element("h3.parent", null, "Parents"),
      paged("div.chips", parents.length, NODES_AT_ONCE, (i) => nodeChip(parents[i])),
    ],
  ];
}

export function blockDetails(id) {
  const { blocks, isInPieces } = shownCircuit();
  const { bag, first, size, terms, total, reads } = blocks[numberOf(id)];
  const inAllPieces = isInPieces && ` in a piece, and ${total} in all pieces`;
  const readers = range(blocks.length).filter((other) => blocks[other].reads.includes(numberOf(id)));
  const neighbours = (kind, title, numbers) =>
    numbers.length > 0 && [element(`h3.${kind}`, null, title), chipRow(numbers.map(blockChip))];
  const result = (i) => element("div.result", null, nodeChip(first + i, true), termList(first + i, TERMS_IN_A_BLOCK));
  return [
    element("h2", null, `Block ${numberOf(id)}`),
    note(`It has ${counted(size, "result")} from ${counted(terms, "term")}`, inAllPieces, "."),
    chipRow(bagChip(`b${bag}`)),
    neighbours("operand", "Operands", reads),
    neighbours("parent", "Parents", readers),
    heading("Sums and products"),
    shownWiring() ? paged("div", size, NODES_AT_ONCE, result) : note(TOO_LARGE_TO_OPEN),
  ];
}

/** Lists the indicators of a variable that the circuit reads. */
export function indicatorDetails({ indicators, states }) {
  const wiring = shownWiring();
  if (!wiring || !indicators) return [];
  const nodes = states.map((_, i) => wiring.nodeOfInput(indicators.first + i)).filter((node) => node >= 0);
  const list = paged("div.chips", nodes.length, NODES_AT_ONCE, (i) => nodeChip(nodes[i]));
  return nodes.length > 0 && section("Indicators", [list]);
}

export function rootDetails() {
  if (!shownWiring()) return note(TOO_LARGE_TO_OPEN);
  return section("Root", [chipRow(nodeChip(shownCircuit().root, true)), meaningOfRoot(), pieceChooser()]);
}

function meaningOfRoot() {
  const { program, selectors, queries } = shownCircuit();
  const whole = selectors.length > 0 ? "The sum of the roots of all pieces" : "The root";
  const scale = program.logScale !== 0 && `, times e^${formatNumber(program.logScale, 6)},`;
  return rebuilt(() => {
    const unknown = [...state.findings.keys()].filter(({ kind, name }) => kind === "query" && !queries.includes(name));
    const names = unknown.map(({ name }) => name).join(", ");
    const but = names && ` Its values leave out the findings on ${names}, which this circuit does not know.`;
    return note(whole, scale, ` is ${data.answers.symbol}(e).`, but);
  });
}

/** A conditioned circuit has values only within a piece, which gives each selector one of its possible states. */
function pieceChooser() {
  const { selectors } = shownCircuit();
  const choosers = selectors.map((_, number) => {
    const onchange = () => showPiece(choosers.map((own) => own.selectedIndex));
    const made = element("select", { onchange }, selectorStates(number).map((name) => new Option(name)));
    return live(made, () => (made.selectedIndex = state.piece[number] ?? 0));
  });
  const labels = choosers.map((chooser, number) => element("label", null, selectorName(number), chooser));
  return labels.length > 0 && [heading("The piece whose values are shown"), element("div.fields", null, labels)];
}
