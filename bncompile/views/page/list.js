// The view that has a card for each query and variable, and needs no layout.

import { card } from "./cards.js";
import { items } from "./data.js";
import { byId, paged } from "./dom.js";
import { state } from "./state.js";

const CARDS_AT_ONCE = 300;

const listed = [...items.values()].filter((item) => item.states.length > 0);
listed.sort((a, b) => (b.kind === "query") - (a.kind === "query"));

export function cardList() {
  const upToSelection = listed.findIndex((item) => item.id === state.selection) + CARDS_AT_ONCE;
  return paged("div.card-list", listed.length, CARDS_AT_ONCE, (i) => card(listed[i]), upToSelection + 1);
}

export function markInList(shouldReveal) {
  const sheet = byId("sheet");
  const find = () => items.has(state.selection) && sheet.querySelector(`[data-item=${state.selection}]`);
  if (find() === null) sheet.replaceChildren(cardList());
  sheet.querySelector(".selected")?.classList.remove("selected");
  const selected = find();
  if (selected) selected.classList.add("selected");
  if (selected && shouldReveal) selected.scrollIntoView({ block: "nearest" });
}
