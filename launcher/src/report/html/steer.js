// What the pointer and the keys do in the chart.

import {h} from "ui/dom.js";
import {hideTip, showTip} from "ui/parts.js";
import {WHOLE_RUN, change, view, within} from "report/html/address.js";
import {slicesByTime} from "report/html/lanes.js";
import {asideOf, blocks, hitches, lastAtMost, sliceOf, slices} from "report/html/model.js";
import {narrow} from "report/html/narrow.js";
/** @import {Content} from "ui/dom.js" */
/** @import {Frames} from "report/html/address.js" */
/** @import {Span} from "report/html/marks.js" */

/** In pixels: how far a click may slip, and how near a hitch it must be. */
const SLIP = 5;
const FEWEST_SLICES = 4;

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** The indices of the first and the last slice in view. */
const inView = () => (view.frames ?? WHOLE_RUN).map(frame => sliceOf(frame).index);

/** @type {(first: number, count: number) => Frames | null} */
function framesOfSlices(first, count) {
  const length = clamp(count, Math.min(FEWEST_SLICES, slices.length), slices.length), start = clamp(Math.round(first), 0, slices.length - length);
  return within([slices[start].first, slices[start + length - 1].last]);
}

/**
 * @param {number} factor Below 1 zooms in.
 * @param {number | null} frame Stays where it is in the chart.
 */
export function zoom(factor, frame) {
  const [first, last] = inView(), count = last - first + 1, next = factor < 1 ? Math.floor(count * factor) : Math.ceil(count * factor);
  const around = frame == null ? (first + last + 1) / 2 : clamp(sliceOf(frame).index, first, last) + 0.5;
  if (factor > 1 || count > FEWEST_SLICES) change({frames: framesOfSlices(around - (around - first) * next / count, next)}, "zoom");
}

/** @param {number} frame */
export const zoomAround = frame => change({frames: framesOfSlices(sliceOf(frame).index - 15, 31)});

/** @param {number} widths */
function pan(widths) {
  const [first, last] = inView(), count = last - first + 1;
  change({frames: framesOfSlices(first + Math.sign(widths) * Math.ceil(Math.abs(widths) * count), count)}, "zoom");
}

/**
 * Picks a frame out, and moves the stretch along if that is needed to see it.
 * @param {number} frame
 */
function pick(frame) {
  const [first, last] = inView(), at = sliceOf(frame).index, shift = at - clamp(at, first, last);
  change({frame, frames: shift === 0 ? view.frames : framesOfSlices(first + shift, last - first + 1)}, "pick");
}

/** @param {number} by */
function step(by) {
  const at = view.frame == null ? inView()[by > 0 ? 0 : 1] : sliceOf(view.frame).index + (by < 0 && asideOf(view.frame) ? 0 : by);
  pick(slices[clamp(at, 0, slices.length - 1)].first);
}

/** @param {1 | -1} direction */
export function nextHitch(direction) {
  const ordered = hitches.map(hitch => hitch.frame).sort((a, b) => direction * (a - b));
  const from = view.frame ?? (view.frames ?? WHOLE_RUN)[direction > 0 ? 0 : 1] - direction;
  if (ordered.length > 0) pick(ordered.find(frame => direction * (frame - from) > 0) ?? ordered[0]);
}

/** @param {0 | 1} edge */
function cutAt(edge) {
  const [first, last] = view.frames ?? WHOLE_RUN;
  if (view.frame != null) change({frames: within(edge === 0 ? [Math.min(view.frame, last), last] : [first, Math.max(first, sliceOf(view.frame).last)])});
}

export const reset = () => change({frames: null, frame: null});

/** @type {Record<string, (isShifted: boolean) => void>} */
const KEYS = {
  "ArrowLeft": isShifted => isShifted ? pan(-0.25) : step(-1),
  "ArrowRight": isShifted => isShifted ? pan(0.25) : step(1),
  "+": () => zoom(0.5, view.frame),
  "=": () => zoom(0.5, view.frame),
  "-": () => zoom(2, view.frame),
  "0": reset,
  "[": () => cutAt(0),
  "]": () => cutAt(1),
  "n": () => nextHitch(1),
  "p": () => nextHitch(-1),
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  // Many layouts need AltGr, which some systems report as Ctrl and Alt, for the brackets.
  const isShortcut = event.metaKey || event.ctrlKey !== event.altKey && !"[]".includes(event.key);
  if (isShortcut || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key](event.shiftKey);
}

/**
 * Programs' times are kept in blocks. A drag takes only the whole blocks inside it, so that a level's figures hold nothing
 * of the next one, unless those are too little of what was dragged over.
 * @param {Span} span
 */
function framesOfDrag({start, end}) {
  const whole = blocks.filter(block => block.start >= start && block.end <= end), [first, last] = [whole[0], whole.at(-1)];
  if (last && last.end - first.start >= (end - start) / 2) return within([first.first, last.last]);
  const [from, to] = [start, end].map(time => lastAtMost(slicesByTime, "start", time).index).sort((a, b) => a - b);
  return within([slices[from].first, slices[to].last]);
}

/**
 * A sheet to lay over lanes. Dragging on it selects a stretch, and a click picks out a frame.
 * @param {{view: Span}} lane
 * @param {(frame: number, event: PointerEvent) => Content} describe
 */
export function sheet(lane, describe) {
  const band = h(".band", {hidden: ""}), element = h(".over", band);
  /** @type {number | null} */
  let anchor = null;
  const place = (/** @type {MouseEvent} */ event) => clamp(event.clientX - element.getBoundingClientRect().left, 0, element.clientWidth);
  const timeAt = (/** @type {number} */ x) => lane.view.start + (lane.view.end - lane.view.start) * x / element.clientWidth;
  const frameAt = (/** @type {number} */ x) => {
    const slice = lastAtMost(slicesByTime, "start", timeAt(x));
    if (timeAt(x - 1) > slice.end && asideOf(slice.last + 1)) return slice.last + 1;
    const near = narrow(view).hitches.find(({start, ms}) => start < timeAt(x + SLIP) && start + ms > timeAt(x - SLIP));
    return near && slice.end - slice.start < timeAt(SLIP) - timeAt(0) || near && sliceOf(near.frame) === slice ? near.frame : slice.first;
  };
  /** @type {Map<number, number>} Where each finger is. */
  const fingers = new Map();
  const spread = () => Math.max(...fingers.values()) - Math.min(...fingers.values());
  const leave = (/** @type {PointerEvent} */ event) => {
    fingers.delete(event.pointerId);
    [anchor, band.hidden] = [null, true];
    hideTip();
  };
  element.onpointerdown = event => {
    if (event.button !== 0) return;
    fingers.set(event.pointerId, place(event));
    anchor = fingers.size > 1 ? null : place(event);
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = event => {
    const x = place(event), from = anchor ?? x, before = spread();
    if (fingers.size > 1 && fingers.has(event.pointerId)) {
      fingers.set(event.pointerId, x);
      if (before > SLIP && spread() > SLIP && spread() !== before) zoom(before / spread(), frameAt(Math.min(...fingers.values()) + spread() / 2));
      return;
    }
    band.hidden = false;
    band.style.cssText = `left:${Math.min(from, x)}px;width:${Math.abs(x - from)}px`;
    showTip(event, describe(frameAt(x), event));
  };
  element.onpointerup = event => {
    if (anchor == null) return leave(event);
    const [from, to] = [anchor, place(event)].sort((a, b) => a - b);
    leave(event);
    if (to - from <= SLIP) pick(frameAt(to));
    else change({frames: framesOfDrag({start: timeAt(from), end: timeAt(to)}), frame: null});
  };
  element.onpointercancel = element.onpointerleave = leave;
  element.ondblclick = reset;
  element.addEventListener("wheel", event => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!event.ctrlKey && !event.metaKey && !isSideways) return;
    event.preventDefault();
    if (isSideways) pan(event.deltaX / element.clientWidth);
    else zoom(Math.exp(clamp(event.deltaY / 100, -0.3, 0.3)), frameAt(place(event)));
  }, {passive: false});
  return element;
}
