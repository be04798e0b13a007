// A shader's code: its live lines, with the rest folded away.

import {fill, focus, h} from "ui/dom.js";
import {figure} from "ui/figures.js";
import {sources} from "report/html/model.js";
/** @import {Content} from "ui/dom.js" */
/** @import {File, Hotspot} from "report/html/model.js" */

/** Colouring a longer source would make the page slow, and so would drawing more lines at once. */
const COLOURED_LENGTH = 100_000, MORE_LINES = 3000;
/** More lines than this scroll in a box. */
const BOXED_LINES = 30;
const TOKENS = new RegExp([
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/,
  /(?<directive>#[ \t]*\w+)/,
  /\b(?<type>void|bool|u?int|float|double|half|(?:[dibu]?vec|float|half|u?int|d?mat)\d(?:x\d)?|[iu]?(?:sampler|image)\d\w*|samplerCube\w*)\b/,
  /\b(?<keyword>if|else|for|while|do|return|break|continue|discard|switch|case|struct|const|uniform|buffer|shared|layout|in|out|inout|attribute|varying|flat|precision|highp|mediump|lowp|vertex|fragment|kernel|constant|device)\b/,
  /(?<literal>\b\d[\w.]*)/,
].map(pattern => pattern.source).join("|"), "g");

/**
 * The parts of each line.
 * @param {string} text
 */
function coloured(text) {
  /** @type {Content[][]} */
  const lines = [[]];
  /** @type {(text: string, kind?: string) => void} */
  const add = (text, kind) => text.split("\n").forEach((piece, at) => {
    if (at > 0) lines.push([]);
    lines[lines.length - 1].push(kind ? h(`span.${kind}`, piece) : piece);
  });
  let done = 0;
  for (const {0: token, index, groups = {}} of text.length > COLOURED_LENGTH ? [] : text.matchAll(TOKENS)) {
    add(text.slice(done, index));
    add(token, Object.keys(groups).find(kind => groups[kind]));
    done = index + token.length;
  }
  add(text.slice(done));
  return lines;
}

/** @param {string} path */
export const baseName = path => path.split(/[\\/]/).pop();

/**
 * A line is shaded by the smallest hotspot that it is in, and the first line of each says what it costs.
 * @param {Hotspot[]} hotspots
 * @param {number} line
 */
function costOf(hotspots, line) {
  const size = (/** @type {Hotspot} */ {shader_lines: [first, last]}) => last - first;
  const around = hotspots.filter(({shader_lines: [first, last]}) => first <= line && line <= last).sort((a, b) => size(a) - size(b));
  const tags = around.filter(hotspot => hotspot.shader_lines[0] === line).map(({name, saved}) => h("span.cost", {title: name}, `${saved[0].toFixed(0)}%`));
  return around.length > 0 && [{"data-cost": around[0].name, style: `--cost:${Math.max(0, Math.min(1, around[0].saved[0] / 100))}`}, tags];
}

/**
 * @param {File} file
 * @param {Hotspot[]} hotspots
 * @returns {{element: HTMLElement, show: (line: number) => void, scrollBack: () => void}}
 */
export function source([name, index, origins], hotspots) {
  const title = h("h3", `${name.split(".")[1].replace("_", " ")} shader`);
  if (index == null) return {element: h("", h(".head", title), h("p.soft", "Not in this page; see ", h("code", name))), show() {}, scrollBack() {}};
  const [text, shows, note] = sources()[index], lines = text.split("\n");
  /** @type {Map<number, {path: string, line: number}>} Where each line is in the game's own files. */
  const own = new Map();
  for (const [first, length, path, line] of origins) {
    for (let step = 0; step < length; step++) own.set(first + step, {path, line: line + step});
  }
  const box = h(".code", {tabindex: 0, role: "group", "aria-label": name}), live = shows.replaceAll(/[^l]/g, "").length;
  let [isWhole, isTall, most] = [false, false, MORE_LINES];
  /** @type {number | undefined} A box forgets this when the table around it is drawn again. */
  let scrolled;
  box.onscroll = () => { scrolled = box.scrollTop; };
  const rowAt = (/** @type {number} */ line) => [...box.querySelectorAll(".line")].find(row => Number(row.getAttribute("data-line")) >= line);

  const draw = () => {
    const all = lines.map((_, at) => at + 1).filter(line => isWhole || shows[line - 1] === "l"), shown = all.slice(0, most);
    const parts = coloured(shown.map(line => lines[line - 1]).join("\n"));
    const rows = shown.map((line, row) => {
      const origin = own.get(line), followsFold = shows.slice(shown[row - 1] ?? 0, line - 1).includes("f");
      return [origin && origin.path !== own.get(shown[row - 1])?.path && h(".origin", `${baseName(origin.path)}:${origin.line}`),
        h(".line", {"data-line": line}, h("span.gutter", line, followsFold ? "⋮" : " "), origins.length > 0 && h("span.gutter", origin?.line, " "),
          h("code", parts[row]), costOf(hotspots, line))];
    });
    fill(box, rows, all.length > most && h("button.button", {onclick: () => { most += MORE_LINES; draw(); }}, `Show more of ${figure(all.length)} lines`));
    box.style.height = "";
    box.classList.toggle("boxed", !isTall && shown.length > BOXED_LINES);
    tall.hidden = shown.length <= BOXED_LINES;
    tall.setAttribute("aria-pressed", `${isTall}`);
    whole.setAttribute("aria-pressed", `${isWhole}`);
  };
  const whole = h("button.button.raw", {onclick: () => { isWhole = !isWhole; draw(); }}, "Show folded lines");
  const tall = h("button.button.tall", {onclick: () => { isTall = !isTall; draw(); }}, "Full height");
  draw();
  const counted = live < lines.length && `${figure(live)} live lines of ${figure(lines.length)} · ⋮ follows a fold`;
  return {
    element: h("", h(".head", title, h("span.soft.small.grow", counted), h(".tools", live < lines.length && whole, tall)), note && h("p.warn.small", note), box),
    show(line) {
      most = Math.max(most, line + BOXED_LINES);
      draw();
      rowAt(line)?.scrollIntoView({block: "center"});
      focus(rowAt(line));
    },
    scrollBack() {
      const main = lines.findIndex((line, at) => shows[at] === "l" && /\bvoid\s+main\s*\(/.test(line)) + 1;
      const costliest = scrolled == null && (hotspots.length > 0 || main > 0) && rowAt(hotspots[0]?.shader_lines[0] ?? main);
      if (costliest) box.scrollTop = costliest.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 4;
      else if (scrolled) box.scrollTop = scrolled;
    },
  };
}
