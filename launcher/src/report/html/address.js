// What is selected. It lives in the page's address, so that reload, Back and a pasted link all work.

import {phases, programsCalled, scopes, slices} from "report/html/model.js";
/** @import {Program, Scope} from "report/html/model.js" */

/** @typedef {[first: number, last: number]} Frames */
/**
 * @typedef {object} View
 * @property {Frames | null} frames The stretch.
 * @property {number | null} frame The frame that is picked out.
 * @property {Scope | null} scope
 * @property {string} filter
 * @property {string} sort A column, with a "-" before it for falling order.
 * @property {Program[]} open
 * @property {string[]} faults The parts of a pasted address that mean nothing in this report.
 */

export const SORT_KEYS = ["label", "pct", "ms", "p95", "max", "calls"];
const DEFAULT_SORT = "-pct";
/** @type {Frames} */
export const WHOLE_RUN = [slices[0]?.first ?? 0, slices.at(-1)?.last ?? 0];
const RUN_HAS = `this report has frames ${WHOLE_RUN[0]} to ${WHOLE_RUN[1]}`;

/**
 * Takes what `fips report --frames` does. Returns the frames, null for the whole run, or what is wrong.
 * @param {string} text
 * @returns {Frames | null | string}
 */
export function parseFrames(text) {
  if (text.trim() === "") return null;
  const ends = /^\s*(\d*)\s*(?:-|–|\.\.)\s*(\d*)\s*$/.exec(text);
  const [first, last] = [Number(ends?.[1] || 0), Number(ends?.[2] || Infinity)];
  if (!ends || first > last) return "give the first frame and then the last, such as 300-599, or 300- for the rest";
  if (first > WHOLE_RUN[1] || last < WHOLE_RUN[0] || slices.length === 0) return RUN_HAS;
  return within([first, last]);
}

/**
 * The part of a stretch that the run has, or null if that is all of it.
 * @param {Frames} frames
 * @returns {Frames | null}
 */
export const within = ([first, last]) =>
  first <= WHOLE_RUN[0] && last >= WHOLE_RUN[1] ? null : [Math.max(first, WHOLE_RUN[0]), Math.min(last, WHOLE_RUN[1])];

/**
 * Returns what is wrong, if anything is.
 * @param {View} view
 * @param {string} name
 * @param {string} value
 */
function take(view, name, value) {
  switch (name) {
    case "frames": {
      const frames = parseFrames(value);
      if (typeof frames === "string") return frames;
      view.frames = frames;
      return;
    }
    case "phase": {
      const phase = phases.find(({number}) => `${number}` === value);
      view.frames = phase ? within([phase.first, phase.last]) : view.frames;
      return phase ? undefined : `this report has phases 1 to ${phases.length}`;
    }
    case "frame":
      if (!/^\d+$/.test(value) || +value < WHOLE_RUN[0] || +value > WHOLE_RUN[1] || slices.length === 0) return RUN_HAS;
      view.frame = +value;
      return;
    case "scope":
      view.scope = scopes.find(scope => scope.path === value) ?? null;
      return view.scope ? undefined : "this report has no such scope";
    case "filter":
      view.filter = value;
      return;
    case "sort":
      if (!SORT_KEYS.includes(value.replace(/^-/, ""))) return `the columns are ${SORT_KEYS.join(", ")}`;
      view.sort = value;
      return;
  }
  const found = programsCalled(name);
  if (found.length !== 1) return found.length ? `it fits ${found.length} programs` : "this report has no such program";
  if (!view.open.includes(found[0])) view.open.push(found[0]);
}

function read() {
  /** @type {View} */
  const view = {frames: null, frame: null, scope: null, filter: "", sort: DEFAULT_SORT, open: [], faults: []};
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const fault = take(view, name, value);
    if (fault) view.faults.push(`“${value ? `${name}=${value}` : name}” in the address is ignored: ${fault}`);
  }
  return view;
}

/** @param {View} view */
function spell({frames, frame, scope, filter, sort, open}) {
  const fields = {frames: frames?.join("-"), frame, scope: scope?.path, filter: filter || null, sort: sort === DEFAULT_SORT ? null : sort};
  const named = new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => value == null ? [] : [[name, `${value}`]]));
  return `#${[...open.map(program => program.id), `${named}`.replaceAll("%2F", "/")].filter(Boolean).join("&")}`;
}

export let view = read();
/** @type {string | undefined} */
let lastGesture;

/**
 * @param {Partial<View>} changes
 * @param {string} [gesture] Steps of one gesture, such as the letters of a word, are undone by one Back.
 */
export function change(changes, gesture) {
  const before = spell(view), goesOn = gesture != null && gesture === lastGesture;
  view = {...view, ...changes, faults: []};
  dispatchEvent(new Event("view"));
  if (spell(view) === before) return;
  lastGesture = gesture;
  history[goesOn ? "replaceState" : "pushState"](null, "", spell(view));
}

addEventListener("popstate", () => {
  const before = view.open;
  [view, lastGesture] = [read(), undefined];
  dispatchEvent(new CustomEvent("view", {detail: view.open.findLast(program => !before.includes(program))}));
});
