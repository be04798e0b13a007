// The game's threads as a flame graph: of the selected frames, or of the hitch that is picked out.

import {fill, h, part} from "ui/dom.js";
import {figure, highest, percent, sum} from "ui/figures.js";
import {head, hideTip, showTip, withCode} from "ui/parts.js";
import {view} from "report/html/address.js";
import {worstPhase} from "report/html/model.js";
import {place, remembered} from "report/html/narrow.js";
/** @import {Selection} from "report/html/narrow.js" */

/** @typedef {[path: number, micros: number][]} Weights */
/**
 * @type {{
 *   functions: [name: string, kind: string][], paths: [caller: number | null, own: number][],
 *   blocks: [first: number, last: number, frames: number, weights: Weights][], hitches: [frame: number, weights: Weights][],
 *   advice: Record<string, string>, hint: string | null,
 *   groups: [count: number, lostMs: number, worstFrame: number, period: string, cause: string][],
 * }}
 */
export const stacks = part("stacks");

const ROW_HEIGHT = 25, MAX_THREADS = 12;
/** A bar that is less than this part of the width is left out. */
const NARROWEST = 0.004;
/** @type {Record<string, [colour: string, words: string]>} */
const KINDS = {game: ["c0", "the game's own code"], driver: ["c2", "the driver"], system: ["rest", "system libraries"], wait: ["c3", "waiting"]};

/** @param {number} path */
const nameOf = path => stacks.functions[stacks.paths[path][1]][0];
/** @param {number} path */
const kindOf = path => KINDS[stacks.paths[path][0] == null ? "system" : stacks.functions[stacks.paths[path][1]][1]];
const callees = Map.groupBy(stacks.paths.keys(), path => stacks.paths[path][0]);

/**
 * Each path's milliseconds a frame, with those of its callees.
 * @type {(all: Weights[], frames: number) => Float64Array}
 */
function totalsOf(all, frames) {
  const totals = new Float64Array(stacks.paths.length);
  for (const weights of all) for (const [path, micros] of weights) totals[path] += micros / 1000 / frames;
  for (let path = totals.length - 1; path >= 0; path--) {
    const [caller] = stacks.paths[path];
    if (caller != null) totals[caller] += totals[path];
  }
  return totals;
}

const sampled = remembered((/** @type {Selection["frames"]} */ frames, /** @type {number | null} */ frame) => {
  const hitch = stacks.hitches.find(([own]) => own === frame), [from, to] = frames ?? [0, Infinity];
  if (hitch) return {totals: totalsOf([hitch[1]], 1), hitch: frame, covered: null};
  const blocks = stacks.blocks.filter(([first, last]) => first <= to && last >= from), covered = [blocks[0]?.[0], blocks.at(-1)?.[1] ?? 0];
  const totals = totalsOf(blocks.map(block => block[3]), sum(blocks, block => block[2]) || Infinity);
  return {totals, hitch: null, covered: covered[0] < from || covered[1] > to ? covered : null};
});

/**
 * The callers of `focus` at the full width, and then its callees, the costliest first.
 * @type {(totals: Float64Array, focus: number) => {path: number, row: number, left: number, width: number}[]}
 */
function bars(totals, focus) {
  const callers = [focus];
  for (let [caller] = stacks.paths[focus]; caller != null; [caller] = stacks.paths[caller]) callers.unshift(caller);
  const all = callers.map((path, row) => ({path, row, left: 0, width: 1}));
  for (let at = all.length - 1; at < all.length; at++) {
    let {left} = all[at];
    for (const path of (callees.get(all[at].path) ?? []).toSorted((a, b) => totals[b] - totals[a])) {
      const width = totals[path] / totals[focus];
      if (width >= NARROWEST) all.push({path, row: all[at].row + 1, left, width});
      left += width;
    }
  }
  return all;
}

export class FunctionsSection {
  element = h("section", {id: "functions"});
  /** The path that fills the width, until other frames are selected. */
  focus = remembered((/** @type {Selection["frames"]} */ frames, /** @type {number | null} */ frame) => ({frames, frame, path: /** @type {number | null} */ (null)}));

  /** @param {Selection} selection */
  draw = selection => this.show(selection, view.frame, this.focus(selection.frames, view.frame).path);

  show = remembered((/** @type {Selection} */ selection, /** @type {number | null} */ frame, /** @type {number | null} */ chosen) => {
    const {totals, hitch, covered} = sampled(selection.frames, frame), unit = hitch == null ? "ms a frame" : "ms";
    const isFrames = (/** @type {number} */ path) => Number(nameOf(path) === "frame");
    const threads = (callees.get(null) ?? []).filter(path => totals[path] > 0).sort((a, b) => isFrames(b) - isFrames(a) || totals[b] - totals[a]);
    const shown = threads.length > 0 ? bars(totals, chosen != null && totals[chosen] > 0 ? chosen : threads[0]) : [], thread = shown[0]?.path;
    const pick = (/** @type {number} */ path) => () => {
      this.focus(selection.frames, frame).path = path;
      hideTip();
      this.draw(selection);
    };
    const draw = (/** @type {typeof shown[number]} */ {path, row, left, width}) => h("button.clip", {
      style: `left:${100 * left}%;width:${100 * width}%;top:${ROW_HEIGHT * row}px;--tint:var(--${kindOf(path)[0]})`,
      "data-key": `path ${path}`, "aria-label": `${nameOf(path)} ${figure(totals[path])} ms`, onclick: pick(path), onpointerleave: hideTip,
      onpointermove: event => showTip(event, h("b", nameOf(path)), h("", `${figure(totals[path])} ${unit}, ${percent(100 * totals[path] / totals[thread])} of its thread`)),
    }, h("span", h("b", nameOf(path)), ` ${figure(totals[path])} ms`));
    const where = hitch != null ? `in frame ${hitch}` : covered ? `in the whole blocks of frames ${covered[0]} to ${covered[1]}` : place({...selection, scope: null});
    const phases = Object.keys(stacks.advice), phase = selection.stretch ? selection.phase?.number : worstPhase?.number ?? phases[0];
    const advice = hitch == null && phase != null && stacks.advice[phase];
    fill(this.element, head("Functions", h("span.soft.small", [where, unit, "click one to widen it"].filter(Boolean).join(" · "))),
      advice && h("p", {id: "advice"}, advice),
      threads.length > 1 && h(".threads", threads.slice(0, MAX_THREADS).map(path =>
        h("button.button", {"data-key": `thread ${path}`, "aria-pressed": path === thread, onclick: pick(path)}, `${nameOf(path)} ${figure(totals[path])} ms`))),
      shown.length > 0 ? [h(".flame.dense", {style: `height:${ROW_HEIGHT * (1 + highest(shown, bar => bar.row))}px`}, shown.map(draw)),
        h(".threads.soft.small", Object.values(KINDS).map(([colour, words]) => h("span", h("span", {style: `color:var(--${colour})`, "aria-hidden": "true"}, "■ "), words)))]
      : h("p.soft", "No sample fell in these frames."),
      stacks.hint && h("p.soft.small", withCode(stacks.hint)));
  });
}
