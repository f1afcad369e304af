// What the panel says of a variable, a query or a utility.

import { answers, excuseFor } from "./answers.js";
import { detailedCard } from "./cards.js";
import { circuitName, costliestBags, itemChip } from "./costs.js";
import { data, sum } from "./data.js";
import { chipRow, element, live, note, paged, rebuilt, section } from "./dom.js";
import { withFinding } from "./findings.js";
import { counted, formatNumber } from "./format.js";
import { bagsHolding } from "./marks.js";
import { indicatorDetails } from "./nodes.js";
import { topEventCard } from "./risks.js";
import { setFindings, showsModel, state } from "./state.js";
import { tableView } from "./tables.js";

const MOST_LIKELIHOODS = 500;
const TABLES_AT_ONCE = 12;

export function itemDetails(item) {
  const { name, kind, label, description, states, formula, tables } = item;
  const size = states.length > 0 && ` with ${counted(states.length, "state")}`;
  const relatives = (title, ids) => ids.length > 0 && section(title, [chipRow(ids.map(itemChip))]);
  return [
    element("h2", null, name),
    note(label !== name && label && `${label} · `, `A ${kind}`, size),
    description && element("p.description", null, description),
    state.view === "circuit" && indicatorDetails(item),
    states.length > 0 && [detailedCard(item), rebuilt(() => remarkOn(item)), likelihoodEditor(item)],
    state.view === "risk" && topEventCard(),
    formula && section("Formula", [element("pre", null, formula)]),
    kind === "query" && section("Cost", [queryCost(item)]),
    !showsModel() && section("Its bags, and their share of all terms", costliestBags(bagsHolding(item.id))),
    paged("div", tables.length, TABLES_AT_ONCE, (i) => element("div", null, tableView(tables[i]))),
    relatives(kind === "decision" ? "Known by then" : "Parents", item.parents),
    relatives("Children", item.children),
  ];
}

/** Says why there is no posterior or, for a query that is a number, gives its mean. */
function remarkOn(item) {
  const posterior = answers.current.posteriors.get(item);
  if (!posterior) return element("p.excuse", null, excuseFor(item));
  const values = item.states.map((name) => (name === "inf" ? Infinity : Number(name)));
  if (item.kind !== "query" || values.some(Number.isNaN)) return null;
  const mean = sum(values.map((value, position) => (posterior[position] > 0 ? value * posterior[position] : 0)));
  return note(`Its mean is ${formatNumber(mean, 6)}.`);
}

function queryCost(query) {
  const [own, network] = [data.circuits[query.circuit], data.circuits[0]];
  const whose = own.queries.length > 1 ? `The circuit of ${circuitName(own)}` : "Its circuit";
  const text = `${whose} has ${own.terms} terms in all. The network alone has ${network.terms}.`;
  return element("p.query-cost", null, text);
}

/** Takes a weight for each state. Ones and zeros allow some states and rule the others out. */
function likelihoodEditor(item) {
  if (data.answers.still || !item.indicators || item.states.length > MOST_LIKELIHOODS) return null;
  const fields = item.states.map(() => element("input", { type: "number", min: 0, step: "any", required: true }));
  const labels = fields.map((field, position) => element("label", null, item.states[position], field));
  const onsubmit = (event) => {
    event.preventDefault();
    const weights = fields.map((field) => field.valueAsNumber);
    setFindings(withFinding(state.findings, item, weights.every((weight) => weight === 1) ? null : weights));
  };
  const form = element("form.fields", { onsubmit }, labels, element("button.action", null, "Observe"));
  live(form, () => fields.forEach((field, position) => (field.value = state.findings.get(item)?.[position] ?? 1)));
  const advice = note("Give the likelihood of what was seen under each state. Zero rules a state out.");
  return element("details", null, element("summary", null, "An uncertain finding"), advice, form);
}
