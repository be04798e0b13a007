// What every page is built from.

import {fill, h, printable} from "ui/dom.js";
/** @import {Content} from "ui/dom.js" */

/** @param {string} colour The name of a style variable. */
export const dot = colour => h("span.dot", {style: `background:var(--${colour})`});

/** @param {Content} text */
export const number = text => h("td.number", text);

/** @type {(name: string, value: string, unit?: string) => HTMLElement} */
export const stat = (name, value, unit) => h("", h("span.kicker", name), h("b", value, unit && h("small", ` ${unit}`)));

/** @type {(title: string, ...tools: Content[]) => HTMLElement} */
export const head = (title, ...tools) => h(".head", h("h2", title), tools);

/** @type {(id: string | null, title: string, tools: Content, ...body: Content[]) => HTMLElement} */
export const section = (id, title, tools, ...body) => h("section", {id}, head(title, tools), body);

/** @param {string} text What it has between backticks is code. */
export const withCode = text => text.split(/`([^`]+)`/).map((piece, at) => at % 2 ? h("code", piece) : piece);

/** @param {string[]} lines */
export const notes = lines => lines.length > 0 && h("section.notes", h("ul", lines.map(line => h("li", withCode(line)))));

/** @typedef {[fraction: number, colour: string, isStall?: boolean]} BarPart */

/** @param {BarPart[]} parts */
export const bar = parts => h("span.bar", parts.map(([fraction, colour, isStall]) =>
  h(isStall ? "i.stall" : "i", {style: `width:${100 * fraction}%;background:var(--${colour})`})));

/**
 * On a narrow screen each row becomes a block, in which the cells carry their titles.
 * @param {(string | HTMLElement)[]} titles A ">" before one marks a column of numbers. An element is the `th` itself.
 * @param {HTMLElement[]} rows
 */
export function table(titles, rows) {
  const heads = titles.map(title =>
    typeof title !== "string" ? title : title.startsWith(">") ? h("th.number", title.slice(1)) : h(title ? "th" : "td", title));
  for (const row of rows.filter(row => row.children.length > 1)) {
    [...row.children].forEach((cell, column) => cell.setAttribute("data-title", heads[column]?.textContent ?? ""));
  }
  return h("table", h("thead", h("tr", heads)), h("tbody", rows));
}

const THEME = "fips-theme";

/** @param {(storage: Storage) => void} use A sandboxed page has none, and then forgets its theme. */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}
withStorage(storage => { document.documentElement.style.colorScheme = storage.getItem(THEME) ?? ""; });

/**
 * @param {string} title
 * @param {string} subtitle
 * @param {Content[]} tools
 */
export function header(title, subtitle, ...tools) {
  document.title = `${printable(title)} · fips`;
  const toggle = () => {
    const style = document.documentElement.style;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
    withStorage(storage => storage.setItem(THEME, style.colorScheme));
    dispatchEvent(new Event("theme"));
  };
  return h("header", h(".logo", "fips"), h(".grow", h("h1", title), h(".soft.small", subtitle)),
    h(".tools", tools, h("button.button", {id: "theme", onclick: toggle}, "Light / dark")));
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("theme")));

const tip = document.body.appendChild(h("", {id: "tip", role: "tooltip", hidden: ""}));

/**
 * @param {{clientX: number, clientY: number}} pointer
 * @param {Content[]} lines
 */
export function showTip({clientX, clientY}, ...lines) {
  fill(tip, lines);
  tip.hidden = false;
  tip.style.left = "0";
  const left = clientX + 16 + tip.offsetWidth < innerWidth ? clientX + 16 : clientX - 16 - tip.offsetWidth;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${Math.max(0, Math.min(clientY + 16, innerHeight - tip.offsetHeight - 8))}px`;
}

export function hideTip() {
  tip.hidden = true;
}
