// The card of a variable or a query: a row for each state, with its posterior and how far that is from its prior.

import { answers } from "./answers.js";
import { range } from "./data.js";
import { element, live, paged, setClass, setText } from "./dom.js";
import { NO_SHIFT, formatCount, formatState, shiftOf } from "./format.js";
import { state } from "./state.js";

/** The most rows of a card in the network, where `views/report/items.py` has kept room for as many. */
const CARD_ROWS = 10;
const STATES_AT_ONCE = 200;
/** The class of each column of a detailed card, and its title. */
const COLUMNS = { name: "state", prior: "prior", figure: "now", shift: "change" };

/** A button that observes a state. The bar behind it is the posterior, and the line under that is the prior. */
class StateRow {
  constructor(item, isDetailed) {
    this.item = item;
    this.digits = isDetailed ? 4 : 3;
    [this.name, this.figure, this.shift] = ["name", "figure", "shift"].map((part) => element(`span.${part}`));
    this.prior = isDetailed && element("span.prior");
    this.button = element("button.state", null, this.name, this.prior, this.figure, this.shift);
  }

  show(position) {
    const { item } = this;
    const [posterior, prior] = [answers.current, answers.prior].map(({ posteriors }) => posteriors.get(item));
    const figure = (own) => formatState(own, position, this.digits);
    if (this.position !== position) {
      this.position = position;
      this.button.dataset.state = position;
      this.button.title = `${item.states[position]}, prior ${figure(prior)}`;
      setText(this.name, item.states[position]);
      if (this.prior) setText(this.prior, figure(prior));
    }
    const [bar, line] = [posterior, prior].map((own) => (100 * (own?.[position] ?? 0)).toFixed(1));
    const sizes = `${line}% 2px, ${bar}% calc(100% - 2px)`;
    if (this.sizes !== sizes) this.button.style.backgroundSize = this.sizes = sizes;
    const shift = posterior && prior ? shiftOf(posterior, prior, position) : NO_SHIFT;
    this.hasMoved = shift.kind === "up" || shift.kind === "down";
    setText(this.figure, figure(posterior));
    setText(this.shift, shift.text);
    setClass(this.button, `state ${shift.kind}${posterior?.[position] === 0 ? " ruled-out" : ""}`);
    const isAllowed = state.findings.get(item)?.[position] > 0;
    if (this.button.ariaPressed !== `${isAllowed}`) this.button.ariaPressed = isAllowed;
  }
}

/** A card with too few rows for all the states shows the likeliest. */
export function card(item) {
  const count = item.states.length > CARD_ROWS ? CARD_ROWS - 1 : item.states.length;
  const rows = range(count).map(() => new StateRow(item, false));
  const opener = (kind, text) => element(kind, { dataset: { select: item.id }, title: item.label || item.name }, text);
  const made = element(
    `div.card.${item.kind}`,
    { dataset: { item: item.id } },
    opener("button.title", item.name),
    rows.map((row) => row.button),
    count < item.states.length && opener("button.others", `${formatCount(item.states.length - count)} more states`),
  );
  let shown = range(count);
  return live(made, () => {
    // A click must not move the row from under the pointer.
    const showsFinding = state.findings.get(item)?.every((weight, position) => !weight || shown.includes(position));
    if (count < item.states.length && !showsFinding) shown = likeliestStates(count, item);
    rows.forEach((row, i) => row.show(shown[i]));
    made.classList.toggle("moved", rows.some((row) => row.hasMoved));
    showStatus(made, item);
  });
}

/** The card in the panel has every state, with its prior. */
export function detailedCard(item) {
  const columns = Object.entries(COLUMNS).map(([part, title]) => element(`span.${part}`, null, title));
  const rows = paged("div", item.states.length, STATES_AT_ONCE, (position) => {
    const row = new StateRow(item, true);
    return live(row.button, () => row.show(position));
  });
  const header = element("div.columns", null, columns);
  const made = element(`div.card.detailed.${item.kind}`, { dataset: { item: item.id } }, header, rows);
  return live(made, () => showStatus(made, item));
}

function showStatus({ classList }, item) {
  classList.toggle("observed", state.findings.has(item));
  classList.toggle("clashing", answers.current.clash?.has(item) ?? false);
  classList.toggle("unanswered", !answers.current.posteriors.has(item));
}

/** Under impossible findings there is no posterior, and the states that they allow come first. */
function likeliestStates(count, item) {
  const posterior = answers.current.posteriors.get(item) ?? state.findings.get(item) ?? [];
  const prior = answers.prior.posteriors.get(item) ?? [];
  const ranked = range(item.states.length).sort((a, b) => posterior[b] - posterior[a] || prior[b] - prior[a] || 0);
  return ranked.slice(0, count).sort((a, b) => a - b);
}
