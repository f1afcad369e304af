// The box that finds a variable by its name or its label.

import { stage } from "./camera.js";
import { items } from "./data.js";
import { byId, element, note } from "./dom.js";
import { formatCount } from "./format.js";
import { select } from "./state.js";

const MOST_MATCHES = 200;

const searchBox = byId("search");
const matchList = byId("matches");
let matches = [];
let activeMatch = 0;

export function listenToSearch() {
  searchBox.oninput = searchBox.onclick = () => showMatches(searchBox.value.trim());
  searchBox.onblur = () => showMatches("");
  searchBox.onkeydown = onSearchKey;
  // Pressing on the list must not take the focus from the box, which would close the list before the click.
  matchList.onmousedown = (event) => event.preventDefault();
}

function itemsMatching(text) {
  const wanted = text.toLowerCase();
  const place = ({ name, label = "" }) => `${name}\n${label}`.toLowerCase().indexOf(wanted);
  const found = [...items.values()].filter((item) => place(item) >= 0);
  return found.sort((a, b) => place(a) - place(b) || a.name.length - b.name.length);
}

function showMatches(text) {
  const found = text ? itemsMatching(text) : [];
  matches = found.slice(0, MOST_MATCHES);
  const options = matches.map((item, i) => {
    const properties = { id: `match-${i}`, role: "option", onclick: () => chooseMatch(item) };
    return element("div", properties, item.name, item.label !== item.name && element("small", null, item.label));
  });
  const count = found.length === 1 ? "1 match" : `${found.length > 0 ? formatCount(found.length) : "No"} matches`;
  const cut = found.length > matches.length && `, of which these are the first ${MOST_MATCHES}`;
  matchList.replaceChildren(note(count, cut), element("div", { id: "options", role: "listbox" }, options));
  matchList.hidden = !text;
  searchBox.ariaExpanded = Boolean(text);
  activateMatch(0);
}

function activateMatch(position) {
  byId(`match-${activeMatch}`)?.removeAttribute("aria-selected");
  activeMatch = (position + matches.length) % matches.length;
  const option = byId(`match-${activeMatch}`);
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  searchBox.setAttribute("aria-activedescendant", option?.id ?? "");
}

function leaveSearch() {
  searchBox.blur();
  stage.focus();
}

function chooseMatch(item) {
  leaveSearch();
  select(item.id, { reveal: true });
}

function onSearchKey(event) {
  const { key } = event;
  const typed = `${searchBox.value.slice(0, searchBox.selectionStart)}/`;
  if (key === "Escape") leaveSearch();
  // A slash starts a new search, unless it goes on with a name that has one.
  else if (key === "/" && (typed === "/" || itemsMatching(typed).length === 0)) searchBox.select();
  else if (!["Enter", "ArrowDown", "ArrowUp"].includes(key) || event.isComposing) return;
  else if (matchList.hidden) showMatches(searchBox.value.trim());
  else if (key !== "Enter") activateMatch(activeMatch + (key === "ArrowDown" ? 1 : -1));
  else if (matches.length > 0) chooseMatch(matches[activeMatch]);
  event.preventDefault();
}
