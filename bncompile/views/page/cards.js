// The card of a variable or a query: a row for each state, with its posterior and how far that is from its prior.

import { answers } from "./answers.js";
import { range } from "./data.js";
import { element, live, setClass, setText } from "./dom.js";
import { NO_SHIFT, formatCount, formatState, shiftOf } from "./format.js";
import { state } from "./state.js";

/** The most rows of a card in the network, where `views/report/items.py` has kept room for as many. */
export const CARD_ROWS = 10;

/** A button that observes a state. The bar behind it is the posterior, and the line under that is the prior. */
class StateRow {
  constructor(digits, showsPrior) {
    this.digits = digits;
    [this.name, this.figure, this.shift] = ["name", "figure", "shift"].map((part) => element(`span.${part}`));
    this.prior = showsPrior && element("span.prior");
    this.button = element("button.state", null, this.name, this.prior, this.figure, this.shift);
  }

  show(item, position, posterior, prior, weight) {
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
    if (this.button.ariaPressed !== `${weight > 0}`) this.button.ariaPressed = weight > 0;
  }
}

/** A card with too few rows for all the states shows the likeliest. A detailed one also has the priors. */
export function card(item, mostRows = CARD_ROWS, isDetailed = false) {
  const count = item.states.length > mostRows ? mostRows - 1 : item.states.length;
  const rows = range(count).map(() => new StateRow(isDetailed ? 4 : 3, isDetailed));
  const opener = (kind, text) => element(kind, { dataset: { select: item.id }, title: item.label || item.name }, text);
  const columns = ["name", "prior", "figure", "shift"].map((part, i) =>
    element(`span.${part}`, null, ["state", "prior", "now", "change"][i]),
  );
  const made = element(
    `div.card.${item.kind}${isDetailed ? ".detailed" : ""}`,
    { dataset: { item: item.id } },
    isDetailed ? element("div.columns", null, columns) : opener("button.title", item.name),
    rows.map((row) => row.button),
    count < item.states.length && opener("button.others", `${formatCount(item.states.length - count)} more states`),
  );
  let shown = range(count);
  return live(made, () => {
    const [posterior, prior] = [answers.current, answers.prior].map(({ posteriors }) => posteriors.get(item));
    const weights = state.findings.get(item);
    // A click must not move the row from under the pointer.
    const showsFinding = weights?.every((weight, position) => weight === 0 || shown.includes(position));
    if (count < item.states.length && !showsFinding) shown = likeliestStates(count, item, posterior ?? weights, prior);
    rows.forEach((row, i) => row.show(item, shown[i], posterior, prior, weights?.[shown[i]]));
    made.classList.toggle("moved", rows.some((row) => row.hasMoved));
    made.classList.toggle("observed", weights !== undefined);
    made.classList.toggle("clashing", answers.current.clash?.has(item) ?? false);
    made.classList.toggle("unanswered", posterior === undefined);
  });
}

function likeliestStates(count, item, posterior = [], prior = []) {
  const ranked = range(item.states.length).sort((a, b) => posterior[b] - posterior[a] || prior[b] - prior[a] || 0);
  return ranked.slice(0, count).sort((a, b) => a - b);
}
