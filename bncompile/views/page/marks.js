// Marks the selection in the picture, with what leads to it and what it leads to.

import { reveal, stage } from "./camera.js";
import { operandsOf, wiringOf } from "./circuits.js";
import { isBag, isBlock, isNode, items, numberOf } from "./data.js";
import { picture } from "./picture.js";
import { shownCircuit, state } from "./state.js";

const MARKS = ["selected", "operand", "parent"];

export function bagsHolding(id) {
  return shownCircuit().bags.flatMap((bag, number) => (bag.variables.includes(id) ? [`b${number}`] : []));
}

/** Returns the bags that the selection lies in. */
export function selectedBags() {
  const id = state.selection;
  if (isBlock(id)) return [`b${shownCircuit().blocks[numberOf(id)].bag}`];
  if (!isNode(id)) return isBag(id) ? [id] : bagsHolding(id);
  const wiring = wiringOf(state.circuit);
  return wiring.inputSlot(numberOf(id)) === undefined ? [`b${wiring.bagOf(numberOf(id))}`] : [];
}

/** Returns the ids of the nodes in the picture that stand for the selection. */
export function selectedNodes() {
  const id = state.selection;
  const inGroup = (group) => [...picture.nodes].filter(([, { groups }]) => groups.includes(group)).map(([own]) => own);
  let found = [id];
  if (state.view === "tree") found = selectedBags();
  else if (state.view === "moral" && isBag(id)) found = shownCircuit().bags[numberOf(id)].variables;
  else if (state.view === "circuit" && isNode(id)) found = [wiringOf(state.circuit)?.pictured(numberOf(id))];
  else if (state.view === "circuit" && !isBlock(id)) found = inGroup(isBag(id) ? id : `i${indicatorsOf(id)}`);
  return found.filter((own) => picture.nodes.has(own));
}

function indicatorsOf(id) {
  return items.get(id)?.indicators?.number;
}

export function markSelection(shouldReveal) {
  const selected = new Set(selectedNodes());
  const [operands, parents] = state.view === "circuit" ? neighboursOf(selected) : [new Set(), new Set()];
  for (const marked of stage.querySelectorAll(`.${MARKS.join(", .")}`)) marked.classList.remove(...MARKS);
  [selected, operands, parents].forEach((ids, i) => {
    for (const id of ids) picture.nodes.get(id)?.element.classList.add(MARKS[i]);
  });
  for (const { element: edge, tail, head } of picture.edges) {
    const [leaves, enters] = [selected.has(tail), selected.has(head)];
    const belongs = selected.size > 1 ? leaves && enters : leaves || enters;
    if (state.view !== "circuit") edge.classList.toggle("selected", belongs);
    else if (enters && operands.has(tail)) edge.classList.add("operand");
    else if (leaves && parents.has(head)) edge.classList.add("parent");
  }
  stage.classList.toggle("marking", selected.size + parents.size > 0 && ["tree", "circuit"].includes(state.view));
  if (shouldReveal) reveal([...(selected.size > 0 ? selected : parents)].map((id) => picture.nodes.get(id).box));
}

/** A single node may read, and be read by, only some of the blocks that its own block is joined to. */
function neighboursOf(selected) {
  if (isNode(state.selection) && picture.nodes.size > 0) {
    const [wiring, node] = [wiringOf(state.circuit), numberOf(state.selection)];
    return [operandsOf(wiring, node), wiring.parents(node)].map(
      (nodes) => new Set(nodes.map((own) => wiring.pictured(own)).filter((id) => picture.nodes.has(id))),
    );
  }
  const ends = (near, far) => picture.edges.filter((edge) => selected.has(edge[near])).map((edge) => edge[far]);
  return [new Set(ends("head", "tail")), new Set(ends("tail", "head"))];
}
