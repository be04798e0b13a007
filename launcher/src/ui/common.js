"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

/** Spells out control characters, and those that reorder the text around them. */
const printable = text => text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
  c => `\\u{${c.charCodeAt(0).toString(16)}}`);

/** Makes an element from "tag.class.class". Strings become text nodes, never markup. */
function h(kind, ...parts) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag || "div");
  element.className = classes.join(" ");
  for (const part of parts.flat(Infinity)) {
    if (part == null || part === false) continue;
    if (part instanceof Node) element.append(part);
    else if (typeof part !== "object") element.append(printable(String(part)));
    else for (const [name, value] of Object.entries(part)) {
      if (name.startsWith("on")) element[name] = value;
      else if (value != null) element.setAttribute(name, printable(String(value)));
    }
  }
  return element;
}

/** About three digits, and a dash for what is not known. */
function figure(value) {
  if (value == null) return "–";
  if (Math.abs(value) >= 100 || Number.isInteger(value)) return Math.round(value).toLocaleString("en");
  const size = Math.abs(value);
  return size < 0.001 ? "<0.001" : value.toFixed(size >= 10 ? 1 : size >= 1 ? 2 : 3);
}
const percent = value => value == null ? "–" : `${value.toFixed(1)}%`;
const count = (number, one, many = one + "s") => `${figure(number)} ${number === 1 ? one : many}`;
const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
const highest = (items, value) => items.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);

const dot = colour => h("span.dot", {style: `background:var(--${colour})`});
const number = text => h("td.number", text);
const stat = (name, value, unit) => h("", h("span.kicker", name), h("b", value, unit && h("small", ` ${unit}`)));
const section = (id, title, tools, ...body) => h("section", {id}, h(".head", h("h2", title), tools), body);
const notes = lines => lines.length > 0 && h("section.notes", h("ul", lines.map(line => h("li", line))));

/** Each part is [fraction, colour, whether it is a stall]. */
const bar = parts => h(".bar", parts.map(([fraction, colour, isStall]) =>
  h(isStall ? "i.stall" : "i", {style: `width:${100 * fraction}%;background:var(--${colour})`})));

/** A ">" before a title marks a column of numbers. */
const table = (titles, rows) => h(".scroll", h("table",
  h("thead", h("tr", titles.map(title => title[0] === ">" ? h("th.number", title.slice(1)) : h("th", title)))),
  h("tbody", rows)));

function header(title, subtitle) {
  document.title = `${printable(title)} · fips`;
  const toggle = () => {
    const style = document.documentElement.style;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
    dispatchEvent(new Event("resize"));
  };
  return h("header", h(".logo", "fips"), h(".grow", h("h1", title), h(".soft.small", subtitle)),
    h("button.button", {id: "theme", onclick: toggle}, "Light / dark"));
}

const tip = document.body.appendChild(h("", {id: "tip", hidden: ""}));
function showTip(event, ...lines) {
  tip.replaceChildren(h("", lines));
  tip.hidden = false;
  const left = event.clientX + 16 + tip.offsetWidth < innerWidth ? event.clientX + 16 : event.clientX - 16 - tip.offsetWidth;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}
const hideTip = () => { tip.hidden = true; };
