// The panel: the findings with their probability, and below them the details of the selection.

import { answers } from "./answers.js";
import { card } from "./cards.js";
import { bagDetails, circuitCosts, circuitName } from "./costs.js";
import { data, isBag, isBlock, isNode, items, range } from "./data.js";
import { byId, chip, element, heading, note, paged, rebuilt, section, table } from "./dom.js";
import { describeFinding, withFinding } from "./findings.js";
import { formatLog, formatNumber, formatState, shiftOf } from "./format.js";
import { KEY_HELP } from "./keyboard.js";
import { blockDetails, nodeDetails, rootDetails } from "./nodes.js";
import { isDrawn } from "./picture.js";
import { riskOverview } from "./risks.js";
import { setFindings, shownCircuit, showsModel, state } from "./state.js";
import { itemDetails } from "./variables.js";

const MOST_MOVED = 8;
const QUERIES_AT_ONCE = 8;

export function showFindings() {
  const { symbol, still } = data.answers;
  const { logTotal, clash } = answers.current;
  const chips = [...state.findings].map(([item, weights]) => {
    const onclick = () => setFindings(withFinding(state.findings, item, null));
    const remove = !still && element("button.remove", { onclick, ariaLabel: `Take back ${item.name}` }, "×");
    const kind = clash?.has(item) ? "span.finding.clashing" : "span.finding";
    return element(kind, null, chip(item.id, describeFinding(item, weights)), remove);
  });
  const hint = note(still ? "None: this page is still." : "Click a state to observe it, and again to take it back.");
  const list = byId("finding-list");
  const isLonger = chips.length > list.querySelectorAll(".finding").length;
  list.replaceChildren(...element("div", null, chips.length > 0 ? chips : hint).children);
  if (isLonger) requestAnimationFrame(() => list.scrollTo(list.scrollWidth, list.scrollHeight));
  byId("total").textContent = logTotal === null ? "" : `${symbol}(e) = ${formatLog(logTotal, 4)}`;
  byId("clear").disabled = chips.length === 0;
  byId("clear").hidden = Boolean(still);
  byId("findings").classList.toggle("impossible", clash !== null);
}

/** The notice lies over the picture, so that nothing moves when it comes or goes. */
export function showNotice() {
  const clashing = [...state.findings].filter(([item]) => answers.current.clash?.has(item));
  const names = clashing.map(([item, weights]) => describeFinding(item, weights)).join(" and ");
  const cause = clashing.length > 1 ? `${names} cannot hold together` : `${names || "the model"} has probability zero`;
  const impossible = answers.current.clash ? `The evidence is impossible: ${cause}.` : "";
  byId("notice").textContent = [impossible, state.notice].join(" ").trim();
}

export function showDetails() {
  const id = state.selection;
  const close = id && element("button.close", { dataset: { select: "" }, ariaLabel: "Clear the selection" }, "×");
  const panel = byId("details");
  const hadFocus = panel.contains(document.activeElement);
  panel.replaceChildren(element("div", null, close, detailsOf(id)));
  panel.scrollTop = 0;
  if (hadFocus) panel.focus();
}

function detailsOf(id) {
  if (id === null && state.view === "risk") return riskOverview();
  if (id === null) return showsModel() ? modelOverview() : circuitOverview();
  if (isBag(id)) return bagDetails(id);
  return isBlock(id) ? blockDetails(id) : isNode(id) ? nodeDetails(id) : itemDetails(items.get(id));
}

function modelOverview() {
  const queries = [...items.values()].filter(({ kind }) => kind === "query");
  const { still } = data.answers;
  const utility = still ? answers.current.utility : null;
  return [
    still && element("p.excuse", null, `This page is still: it takes no findings. ${still.reason}`),
    !isDrawn("network") && element("p.excuse", null, "The network is too large to lay out, so it is shown as a list."),
    utility !== null && section("Expected utility under the best policy", [headline(formatNumber(utility, 10))]),
    queries.length > 0 && heading("Queries"),
    paged("div.card-list", queries.length, QUERIES_AT_ONCE, (i) => card(queries[i])),
    rebuilt(() => section("Moved most", movedMost())),
    heading("Reading the cards"),
    note("Click a name to see its table. From far off, orange marks what the findings have moved."),
    note("A bar is a posterior. The line under it is the prior, and ▲ and ▼ give the distance between the two."),
    keyHelp(),
  ];
}

const headline = (text) => element("p.headline", null, text);

/** Lists the unobserved variables that are furthest from their priors, each by the state that rose most. */
function movedMost() {
  const moves = [];
  for (const [item, posterior] of state.findings.size > 0 ? answers.current.posteriors : []) {
    const prior = answers.prior.posteriors.get(item);
    if (state.findings.has(item) || !prior) continue;
    const rise = (position) => posterior[position] - prior[position];
    const position = range(posterior.length).reduce((best, other) => (rise(other) > rise(best) ? other : best));
    moves.push({ item, position, posterior, prior, rise: rise(position) });
  }
  const greatest = moves.sort((a, b) => b.rise - a.rise).slice(0, MOST_MOVED);
  const moved = greatest.filter(({ posterior, prior, position }) => shiftOf(posterior, prior, position).text);
  const rows = moved.map(({ item, position, posterior, prior }) => {
    const [before, now] = [prior, posterior].map((own) => formatState(own, position, 3));
    return [chip(item.id, `${item.name} = ${item.states[position]}`), element("span.prior", null, before), "→", now];
  });
  return rows.length > 0 ? [element("div.moves", null, table(null, rows, "<>><"))] : [];
}

function circuitOverview() {
  const advice = "Click a node to mark its operands and its parents. A block opens into its sums and products.";
  return [
    element("h2", null, `The circuit of ${circuitName(shownCircuit())}`),
    state.view === "circuit" && [note(advice), rootDetails()],
    circuitCosts(),
    keyHelp(),
  ];
}

function keyHelp() {
  const rows = KEY_HELP.map(([keys, meaning]) => [element("kbd", null, keys), meaning]);
  return element("div.keys", null, heading("Keys"), table(null, rows, "<<"));
}
