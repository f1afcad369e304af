// Builds elements. Users' names reach the page only as text nodes and as plain properties.

import { formatCount, formatShare } from "./format.js";

export const byId = (id) => document.getElementById(id);

/** Makes an element from a tag with classes, such as "p.note". Children that are false or absent are left out. */
export function element(kind, properties, ...children) {
  const [tag, ...classes] = kind.split(".");
  const { dataset = {}, ...others } = properties ?? {};
  const made = Object.assign(document.createElement(tag), others);
  Object.assign(made.dataset, dataset);
  made.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

export function svgElement(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

export const note = (...words) => element("p.note", null, words);
export const heading = (...words) => element("h3", null, words);
export const section = (title, parts) => parts.length > 0 && [heading(title), parts];

/** Returns a button that selects something. */
export const chip = (id, label) => element("button.chip", { dataset: { select: id } }, label);
export const chipRow = (chips) => element("div.chips", null, chips);

export function shareBar(share) {
  const filled = element("span");
  filled.style.width = `${100 * share}%`;
  return [element("span.bar", null, filled), formatShare(share)];
}

/** `alignment` has a < or a > for each column. */
export function table(header, rows, alignment) {
  const row = (tag) => (cells) =>
    element("tr", null, cells.map((cell, i) => element(alignment[i] === "<" ? `${tag}.text` : tag, null, cell)));
  const head = header && element("thead", null, row("th")(header));
  return element("table", null, head, element("tbody", null, rows.map(row("td"))));
}

/** Shows `step` of `count` elements, and as many more each time that its button is pressed. */
export function paged(kind, count, step, build, first = step) {
  const more = element("button.more", { onclick: () => extend(step) });
  const made = element(kind, null, more);
  let shown = 0;
  function extend(added) {
    for (const stop = Math.min(shown + added, count); shown < stop; shown++) more.before(build(shown));
    more.textContent = `Show more (${formatCount(count - shown)} left)`;
    if (shown === count) more.remove();
  }
  extend(first);
  return made;
}

/** Changes the text of an element, unless it is the same: even that would have it laid out again. */
export function setText(target, text) {
  if (target.firstChild === null) target.append(text);
  else if (target.firstChild.data !== text) target.firstChild.data = text;
}

export function setClass(target, classes) {
  if (target.getAttribute("class") !== classes) target.setAttribute("class", classes);
}

const updates = new WeakMap();

/** Calls `update` now, and whenever the findings change while the element is on the page. */
export function live(target, update) {
  target.dataset.live = "";
  updates.set(target, update);
  update();
  return target;
}

/** Returns an element whose children are built anew whenever the findings change. */
export function rebuilt(build) {
  const made = element("div");
  return live(made, () => made.replaceChildren(...element("div", null, build()).childNodes));
}

export function refreshLive() {
  for (const target of document.querySelectorAll("[data-live]")) updates.get(target)();
}
