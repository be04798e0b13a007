// Makes elements. A game's text only ever becomes a text node or an attribute's value.

/** @type {Map<string, any>} */
const parts = new Map();

/**
 * A part of the page's data, which is parsed when it is first asked for.
 * @param {string} name
 */
export function part(name) {
  if (!parts.has(name)) parts.set(name, JSON.parse(document.getElementById(name)?.textContent ?? "null"));
  return parts.get(name);
}

/**
 * Spells out control characters, and those that reorder the text around them.
 * @param {string} text
 */
// eslint-disable-next-line no-control-regex
export const printable = text => text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
  character => `\\u{${character.charCodeAt(0).toString(16)}}`);

/** @typedef {{[name: string]: string | number | boolean | null | undefined | ((event: any) => unknown)}} Attributes */
/** @typedef {Node | string | number | false | null | undefined | Attributes | Content[]} Content */

/**
 * @param {HTMLElement} element
 * @param {Content} content
 */
function add(element, content) {
  if (content == null || content === false || content === "") return;
  if (Array.isArray(content)) content.forEach(each => add(element, each));
  else if (content instanceof Node) element.append(content);
  else if (typeof content !== "object") element.append(printable(String(content)));
  else for (const [name, value] of Object.entries(content)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null) element.setAttribute(name, printable(String(value)));
  }
}

/**
 * @param {string} kind Such as "td.number.soft". With no tag, it is a div.
 * @param {Content[]} content Children, and objects of attributes and handlers.
 */
export function h(kind, ...content) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length > 0) element.className = classes.join(" ");
  add(element, content);
  return element;
}

/**
 * Replaces an element's children. The focus stays with the control that has the same id or `data-key`. If that is gone,
 * it goes to the element itself, so that Tab carries on from there.
 * @param {HTMLElement} element
 * @param {Content[]} content
 */
export function fill(element, ...content) {
  const focused = document.activeElement, hadFocus = focused !== element && element.contains(focused);
  element.replaceChildren(...h("", content).childNodes);
  if (!hadFocus || !(focused instanceof HTMLElement)) return;
  const key = focused.dataset.key;
  const twin = key ? element.querySelector(`[data-key="${CSS.escape(key)}"]`) : document.getElementById(focused.id);
  focus(focused.isConnected ? focused : twin ?? element);
}

/**
 * Focuses any element, without scrolling to it.
 * @param {Element | null | undefined} element
 */
export function focus(element) {
  if (!(element instanceof HTMLElement)) return;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({preventScroll: true});
}
