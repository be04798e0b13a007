// What is drawn over the chart's lines: loading, estimates, hitches, and the heights of whatever is cut off.

import {figure} from "ui/figures.js";
import {FONT, ink} from "ui/plot.js";
import {asidePurpose, asides, hang, phases, run, slices} from "report/html/model.js";
/** @import uPlot from "uplot" */

/** @typedef {{start: number, end: number}} Span */
/** @typedef {Span & {ms: number, isHitch?: boolean}} Peak */

const LABEL_WIDTH = 64;

/**
 * Joins those that touch.
 * @param {Span[]} spans In order.
 */
export function joined(spans) {
  /** @type {Span[]} */
  const all = [];
  for (const {start, end} of spans) {
    const last = all.at(-1);
    if (last && start - last.end < 0.002) last.end = Math.max(last.end, end);
    else all.push({start, end});
  }
  return all;
}

/** A group of frames may be only partly loading, and run.json then says which part, unless it was a short one. */
export const loadingSpans = joined(slices.filter(slice => slice.isLoading).flatMap(slice => {
  const parts = (run.loading?.stretches ?? []).filter(({first_frame, frames}) => first_frame <= slice.last && slice.first < first_frame + frames);
  return slice.first === slice.last || parts.length === 0 ? [slice] : parts.map(({start_ms, ms}) => ({start: start_ms, end: start_ms + ms}));
}).sort((a, b) => a.start - b.start));

/** The times in which the game was not being played, each with its name. */
const bands = [...loadingSpans.map(span => ({...span, name: "loading"})),
  ...phases.filter(phase => phase.kind === "idle").map(({start, ms}) => ({start, end: start + ms, name: "idle"})),
  ...hang ? [{start: hang.start_ms, end: hang.start_ms + hang.ms, name: "no frame"}] : []];

/** Draws on a lane, in the page's pixels. */
export class Pen {
  /** @param {uPlot} chart */
  constructor(chart) {
    this.chart = chart;
    this.context = chart.ctx;
    this.ratio = chart.ctx.canvas.width / chart.width;
    const {left, top, width, height} = chart.bbox;
    this.left = left / this.ratio;
    this.right = (left + width) / this.ratio;
    this.top = top / this.ratio;
    this.height = height / this.ratio;
  }

  /**
   * Makes a hook for uPlot.
   * @param {(pen: Pen) => void} draw
   */
  static hook(draw) {
    return (/** @type {uPlot} */ chart) => {
      const pen = new Pen(chart);
      chart.ctx.save();
      chart.ctx.scale(pen.ratio, pen.ratio);
      Object.assign(chart.ctx, {font: FONT, textAlign: "center", textBaseline: "middle"});
      draw(pen);
      chart.ctx.restore();
    };
  }

  /** @param {number} time */
  x(time) {
    return Math.max(this.left, Math.min(this.right, this.chart.valToPos(time, "x", true) / this.ratio));
  }

  /** @param {number} ms */
  y(ms) {
    return Math.max(this.top, this.chart.valToPos(ms, "y", true) / this.ratio);
  }

  /**
   * Those in view, each with its edges in pixels.
   * @template {Span} T
   * @param {T[]} spans
   */
  place(spans) {
    const {min = 0, max = 0} = this.chart.scales.x;
    return spans.filter(({start, end}) => end > min && start < max).map(span => ({...span, left: this.x(span.start), right: this.x(span.end)}));
  }

  /** Covers whatever a group of frames, or a block, would have drawn across loading, an idle gap or a hang. */
  loading(isLabelled = false) {
    const {context, top, height} = this;
    for (const {left, right, start, end, name} of this.place(bands)) {
      for (const colour of [ink("card"), ink("rest", 0.3)]) {
        context.fillStyle = colour;
        context.fillRect(left, top, Math.max(1, right - left), height);
      }
      const text = [`${name}, ${figure((end - start) / 1000)} s`, name].find(text => context.measureText(text).width + 8 < right - left);
      context.fillStyle = ink("soft");
      if (isLabelled && text) context.fillText(text, (left + right) / 2, top + height / 2);
    }
  }

  /** Clears whatever a block would have drawn across frames that are in no figure. */
  asides(isLabelled = false) {
    const {context, top, height} = this;
    for (const {left, right} of this.place(asides).filter(({left, right}) => right - left >= 1)) {
      context.fillStyle = ink("card");
      context.fillRect(left, top, right - left, height - 1);
      context.fillStyle = ink("soft");
      if (isLabelled && context.measureText(asidePurpose).width + 8 < right - left) context.fillText(asidePurpose, (left + right) / 2, top + height / 2);
    }
  }

  /** @param {Span[]} spans */
  hatch(spans) {
    const {context, top, height} = this, [area, lines] = [new Path2D(), new Path2D()];
    this.place(spans).forEach(({left, right}) => area.rect(left, top, right - left, height));
    for (let x = this.left - height; x < this.right; x += 6) {
      lines.moveTo(x, top + height);
      lines.lineTo(x + height, top);
    }
    context.save();
    context.clip(area);
    Object.assign(context, {strokeStyle: ink("card", 0.55), lineWidth: 1.5, lineCap: "butt"});
    context.stroke(lines);
    context.restore();
  }

  /**
   * @param {Peak[]} points
   * @param {string} colour
   * @param {number} radius
   */
  dots(points, colour, radius) {
    this.context.fillStyle = ink(colour);
    for (const {left, right, ms} of this.place(points)) {
      this.context.beginPath();
      this.context.arc((left + right) / 2, this.y(ms), radius, 0, 2 * Math.PI);
      this.context.fill();
    }
  }

  /**
   * Gives each peak that is cut off an arrow, and the highest ones their heights, as far as there is room.
   * @param {Peak[]} peaks
   */
  peaks(peaks) {
    const {context, top} = this, most = this.chart.scales.y.max ?? 0;
    /** @type {number[]} */
    const labelled = [];
    for (const {left, right, ms, isHitch} of this.place(peaks).sort((a, b) => b.ms - a.ms)) {
      const x = (left + right) / 2;
      context.fillStyle = ink(isHitch ? "bad" : "soft");
      if (ms > most) context.fill(new Path2D(`M${x} ${top - 6}l4.5 7h-9z`));
      if (ms > most / 3 && labelled.every(other => Math.abs(other - x) > LABEL_WIDTH) && (ms > most || labelled.length < 6)) {
        context.fillText(`${figure(ms)} ms`, Math.max(this.left + 22, Math.min(x, this.right - 22)), this.y(ms) - 13);
        labelled.push(x);
      }
    }
  }
}
