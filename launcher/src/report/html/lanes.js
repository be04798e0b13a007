// The chart's lanes: the whole run, then in the stretch frame time, GPU time by program, and memory. Time runs along all of them.

import {highest, sum} from "ui/figures.js";
import {Plot, ink} from "ui/plot.js";
import {Pen, joined} from "report/html/marks.js";
import {held, memory} from "report/html/memory.js";
import {blocks, hang, run, sliceOf, slices} from "report/html/model.js";
import {layers} from "report/html/moment.js";
import {colourOf} from "report/html/narrow.js";
/** @import uPlot from "uplot" */
/** @import {Figure} from "ui/figures.js" */
/** @import {Frames} from "report/html/address.js" */
/** @import {Peak, Span} from "report/html/marks.js" */
/** @import {Slice} from "report/html/model.js" */
/** @import {Selection} from "report/html/narrow.js" */

/** Beside the drawing. style.css has the same margins. */
const LEFT = 48, RIGHT = 4;
export const isSampled = run.measured_frames < run.frames;
/** The frames of several processes can overlap. */
export const slicesByTime = slices.toSorted((a, b) => a.start - b.start);

/**
 * @param {Frames | null} frames
 * @returns {Span}
 */
export function spanOf(frames) {
  const own = frames ? slices.slice(sliceOf(frames[0]).index, sliceOf(frames[1]).index + 1) : slices;
  const start = own.reduce((least, slice) => Math.min(least, slice.start), Infinity);
  return {start, end: Math.max(highest(own, slice => slice.end), start + 0.001, hang && !frames ? hang.start_ms + hang.ms : 0)};
}

/**
 * A height that a few extreme values cannot flatten. A value counts by how long it lasts, up to a point, so that a short
 * slow level is kept whole and a single slow frame is not.
 * @param {Peak[]} peaks
 * @param {Span} view
 */
function ceiling(peaks, view) {
  const weight = (/** @type {Span} */ {start, end}) => Math.min(end - start, (view.end - view.start) / 100);
  const falling = peaks.filter(peak => !peak.isHitch).sort((a, b) => b.ms - a.ms);
  let spare = 0.04 * sum(falling, weight);
  const usual = falling.find(peak => (spare -= weight(peak)) < 0)?.ms ?? Infinity;
  return Math.min(highest(peaks, peak => peak.ms), 2.5 * usual);
}

/**
 * One step for each slice in view, or for each two pixels where slices are narrower than that.
 * @param {Span} view
 * @param {number} pixel In milliseconds.
 */
function steps(view, pixel) {
  /** @type {Slice[][]} */
  const groups = [];
  for (const slice of slicesByTime.filter(slice => slice.end > view.start && slice.start < view.end)) {
    const last = groups.at(-1);
    if (last && slice.end - last[0].start < 2 * pixel) last.push(slice);
    else groups.push([slice]);
  }
  const mean = (/** @type {Figure[]} */ values) => sum(values, ms => ms) / values.filter(ms => ms != null).length || null;
  return groups.map(group => ({
    start: group[0].start, end: highest(group, slice => slice.end), max: highest(group, slice => slice.max) || null,
    isLoading: group.some(slice => slice.isLoading), frames: sum(group, slice => slice.last - slice.first + 1),
    mean: mean(group.map(slice => slice.mean)), busy: mean(group.map(slice => slice.busy)),
  }));
}

/**
 * Each span is drawn over its own time and no further, and what lies between two of them is a gap.
 * @template {Span} T
 * @param {T[]} spans
 * @param {((span: T) => Figure)[]} values
 * @param {number} pixel
 * @param {number} [slope] The part of a pixel at each end that is left for the line to climb in.
 * @returns {uPlot.AlignedData}
 */
function columns(spans, values, pixel, slope = 0) {
  /** @type {[number, T | null][]} */
  const points = [];
  let reached = -Infinity;
  for (const span of spans.filter(span => span.end > span.start)) {
    if (span.start - reached > 2 * pixel && points.length > 0) points.push([(reached + span.start) / 2, null]);
    const start = Math.max(span.start, reached), end = Math.max(span.end, start), inset = Math.min(slope * pixel, (end - start) / 3);
    points.push([start + inset, span], [end - inset, span]);
    reached = end;
  }
  return [points.map(point => point[0]), ...values.map(value => points.map(([, span]) => span && (value(span) ?? null)))];
}

/** @type {(colour: string, opacity?: number) => uPlot.Series} */
const area = (colour, opacity) => ({width: 0, fill: () => ink(colour, opacity), points: {show: false}});
/** @type {(colour: string, width: number) => uPlot.Series} */
const line = (colour, width) => ({width, stroke: () => ink(colour), points: {show: false}, pxAlign: 0});

class Lane {
  view = spanOf(null);
  top = 1;
  /** @type {(pen: Pen) => void} */
  mark = () => {};

  /** @param {{height: number, hasTimes?: boolean, isBare?: boolean, bands?: uPlot.Band[], unit?: string}} shape */
  constructor({height, hasTimes = false, isBare = false, bands = [], unit = "ms"}) {
    this.plot = new Plot(height, {
      bands,
      cursor: {show: false},
      select: {show: false, left: 0, top: 0, width: 0, height: 0},
      padding: isBare ? [2, RIGHT, 0, LEFT] : [22, RIGHT, hasTimes ? 0 : 8, 0],
      scales: {x: {time: false, range: () => [this.view.start, this.view.end]}, y: {range: () => [0, this.top]}},
      axes: [
        {show: hasTimes, size: 24, space: 90, grid: {show: false}, values: (chart, times) =>
          times.map(ms => chart.valToPos(ms, "x") < chart.width - LEFT - 26 ? `${+(ms / 1000).toFixed(6)} s` : "")},
        {show: !isBare, size: LEFT, space: 28, gap: 4, values: (_, times) => times.map(ms => ms === 0 ? `0 ${unit}` : `${+ms.toFixed(6)}`)},
      ],
      hooks: {draw: [Pen.hook(pen => this.mark(pen))]},
    });
    this.element = this.plot.element;
  }

  get pixel() {
    return (this.view.end - this.view.start) / Math.max(1, this.element.clientWidth - LEFT - RIGHT);
  }

  /**
   * Chooses the lane's height, and returns the peaks that it cuts off.
   * @param {Peak[]} peaks
   * @param {boolean} isFullHeight
   */
  fit(peaks, isFullHeight) {
    this.top = 1.06 * Math.max(0.001, isFullHeight ? highest(peaks, peak => peak.ms) : ceiling(peaks, this.view));
    return peaks.filter(peak => peak.ms > this.top);
  }
}

/** @type {<T extends Span>(spans: T[], value: (span: T) => Figure) => Peak[]} */
const peaksOf = (spans, value) => spans.flatMap(span => value(span) == null ? [] : [{start: span.start, end: span.end, ms: value(span) ?? 0}]);

export class Overview extends Lane {
  constructor() {
    super({height: 30, isBare: true});
  }

  draw() {
    const shown = steps(this.view, this.pixel);
    // This lane is only for finding one's way, so the frames that fips slowed leave no gaps in it.
    const length = (/** @type {typeof shown[number]} */ step) => step.mean ?? (step.isLoading ? null : (step.end - step.start) / step.frames);
    this.fit(peaksOf(shown, length), false);
    this.mark = (/** @type {Pen} */ pen) => pen.loading();
    this.plot.show([area("accent", 0.45)], columns(shown, [length], this.pixel));
  }
}

export class FrameLane extends Lane {
  /** @param {boolean} isLast */
  constructor(isLast) {
    super({height: isLast ? 204 : 188, hasTimes: isLast, bands: [{series: [1, 3], fill: () => ink("accent", 0.25)}]});
  }

  /** @type {(selection: Selection, isFullHeight: boolean) => Peak[]} Returns what is cut off. */
  draw({frames, hitches}, isFullHeight) {
    const view = this.view = spanOf(frames), shown = steps(view, this.pixel);
    const marked = hitches.filter(hitch => !hitch.isIdle).map(({start, ms}) => ({start, end: start + ms, ms, isHitch: true}))
      .filter(({start, end}) => end > view.start && start < view.end);
    const isMarked = (/** @type {Peak} */ peak) => marked.some(hitch => hitch.start < peak.end && hitch.end > peak.start && hitch.ms > 0.99 * peak.ms);
    const others = peaksOf(shown, step => Math.max(step.max ?? 0, step.busy ?? 0) || null).filter(peak => !isMarked(peak));
    const cut = this.fit([...marked, ...others], isFullHeight), fits = (/** @type {Peak} */ peak) => peak.ms <= this.top;
    this.mark = (/** @type {Pen} */ pen) => {
      pen.loading(true);
      pen.asides(true);
      if (isSampled) pen.dots(peaksOf(shown, step => step.busy).filter(fits), "good", shown.length > 300 ? 1.4 : 2);
      pen.dots(marked.filter(fits), "bad", marked.length > 20 ? 2.5 : 3.5);
      pen.peaks([...marked.filter(fits), ...cut]);
    };
    this.plot.show([line("accent", 0), {...line("good", 1), fill: () => ink("good", 0.2)}, line("accent", 1.5)],
      columns(shown, [step => step.max, step => isSampled ? null : step.busy, step => step.mean], this.pixel, 1));
    return cut;
  }
}

export class ProgramLane extends Lane {
  constructor() {
    super({height: 150, hasTimes: true});
  }

  /** @type {(selection: Selection, isFullHeight: boolean) => Peak[]} Returns what is cut off. */
  draw(selection, isFullHeight) {
    const view = this.view = spanOf(selection.frames);
    const shown = blocks.filter(block => block.gpu != null && block.end > view.start && block.start < view.end).map(block => {
      const {named, rest} = layers(selection, block);
      let below = 0;
      const heights = [...named.map(layer => layer.ms), rest].map(ms => below += ms);
      return {...block, heights, colours: [...named.map(layer => colourOf(selection, layer.program)), "rest"]};
    }).sort((a, b) => a.start - b.start);
    const cut = this.fit(peaksOf(shown, block => block.heights.at(-1)), isFullHeight);
    this.mark = (/** @type {Pen} */ pen) => {
      pen.hatch(joined(shown.filter(block => block.timed < block.play)));
      pen.asides();
      // A run with no play is described by its loading.
      if (run.loading) pen.loading();
      pen.peaks(cut);
    };
    // The tallest is painted first, and each layer below it goes on top.
    const order = [...(shown[0]?.colours ?? []).entries()].reverse();
    this.plot.show(order.map(([, colour]) => area(colour)), columns(shown, order.map(([layer]) => block => block.heights[layer]), this.pixel));
    return cut;
  }
}

const MIB = 2 ** 20;

export class MemoryLane extends Lane {
  steps = (memory?.cells ?? []).map(([first, last], cell) => ({start: sliceOf(first).start, end: sliceOf(last).end, mib: held(memory?.total ?? [], cell, cell).peak / MIB}));

  constructor() {
    super({height: 84, unit: "MiB"});
  }

  /** @type {(selection: Selection) => Peak[]} Nothing is cut off. */
  draw({frames}) {
    const view = this.view = spanOf(frames), shown = this.steps.filter(step => step.end > view.start && step.start < view.end);
    this.top = 1.06 * Math.max(0.001, highest(shown, step => step.mib));
    this.mark = (/** @type {Pen} */ pen) => pen.loading();
    this.plot.show([{...line("c2", 1.5), fill: () => ink("c2", 0.2)}], columns(shown, [step => step.mib], this.pixel));
    return [];
  }
}
