// The section on frame time: the figures of the run or of a stretch, the chart, and the frame that is picked out.

import {fill, focus, h} from "ui/dom.js";
import {count, figure, highest, percent, sentence} from "ui/figures.js";
import {dot, section, stat} from "ui/parts.js";
import {WHOLE_RUN, change, parseFrames, view} from "report/html/address.js";
import {FrameLane, MemoryLane, Overview, ProgramLane, isSampled, spanOf} from "report/html/lanes.js";
import {link, showFrame, showProgram} from "report/html/links.js";
import {loadingSpans} from "report/html/marks.js";
import {memory} from "report/html/memory.js";
import {asideFrames, asideOf, asidePurpose, blocks, hitches, run, sliceOf, slices} from "report/html/model.js";
import {panel, tooltip} from "report/html/moment.js";
import {colourOf, narrow, remembered} from "report/html/narrow.js";
import {nextHitch, onKey, reset, sheet, zoomAround} from "report/html/steer.js";
/** @import {Peak, Span} from "report/html/marks.js" */
/** @import {Selection} from "report/html/narrow.js" */

const HELP = [["← →", "step through frames"], ["Shift ← →", "pan"], ["+ −", "zoom"], ["[ ]", "start or end the stretch here"],
  ["n p", "next or previous hitch"], ["0", "whole run"], ["/", "filter"], ["Esc", "clear the selection"]];

/** @param {Selection} selection */
function figures({stretch}) {
  if (stretch) {
    return [stat("Rate", figure(stretch.fps), "fps"), stat("mean", figure(stretch.mean), "ms"),
      stat("max", figure(stretch.max), "ms"), stat("GPU time", figure(stretch.play > 0 ? stretch.gpu : null), "ms"),
      stat("Frames of play", figure(stretch.rated)), stat("Timed", figure(stretch.timed))];
  }
  return [stat("Rate", figure(run.fps), "fps"), ["mean", "p50", "p95", "p99", "max"].map(key => stat(key, figure(run.frame_ms?.[key]), "ms")),
    stat("GPU busy", figure(run.gpu_busy_ms), "ms"), run.present_ms != null && stat("Present", figure(run.present_ms), "ms"),
    run.overhead_pct != null && stat("fips added", percent(run.overhead_pct))];
}

/** @param {Selection} selection */
function caveats({stretch, frames}) {
  return [
    stretch?.play === 0 && "No frame of play in this stretch has a time.",
    !!stretch?.extra && `GPU times are kept in blocks of ${stretch.blockFrames} frames, so they are those of frames ${stretch.first} to ${stretch.last}.`,
    stretch && frames && (stretch.rateFrames[0] < frames[0] || stretch.rateFrames[1] > frames[1]) && `The rate is that of frames ${stretch.rateFrames.join(" to ")}.`,
    stretch && stretch.timed < stretch.rated && "GPU times are estimates, and less sure than the whole run's.",
    stretch?.mean && stretch.gpu > stretch.mean && "GPU time is above frame time here: it comes from other frames, and counts overlapping work twice.",
    slices[0].last > slices[0].first && `The chart groups frames by ${slices[0].last - slices[0].first + 1}: the line is their mean, and the pale band the longest.`,
    isSampled && run.measured_frames > 0 && "The line skips the frames that fips timed, since that slowed them.",
    asideFrames > 0 && `${count(asideFrames, "frame")} of the run ${asidePurpose ? `went to ${asidePurpose}` : "had no length"}; the figures and the chart leave ${asideFrames > 1 ? "them" : "it"} out.`,
  ].filter(Boolean).join(" ");
}

/** @type {(element: HTMLElement, span: Span | null, whole: Span) => void} */
function cover(element, span, whole) {
  const at = (/** @type {number} */ time) => 100 * Math.max(0, Math.min(1, (time - whole.start) / (whole.end - whole.start)));
  element.hidden = !span || span.end <= whole.start || span.start >= whole.end;
  if (span) element.style.cssText = `left:${at(span.start)}%;width:${at(span.end) - at(span.start)}%`;
}

export class FramesSection {
  overview = new Overview();
  programLane = blocks.some(block => block.gpu != null) ? new ProgramLane() : null;
  frameLane = new FrameLane(!this.programLane);
  memoryLane = memory && new MemoryLane();
  isFullHeight = false;

  stats = h(".stats", {id: "figures"});
  legend = h(".legend.under");
  notes = h("p.soft.small.under", {id: "chart-notes"});
  moment = h(".moment", {id: "moment", "aria-live": "polite"});
  window = h(".band");
  marker = h(".marker");
  fault = h("p.bad.small", {role: "alert"});
  range = /** @type {HTMLInputElement} */ (h("input", {id: "range", placeholder: WHOLE_RUN.join("-"), size: 15, onchange: () => this.#takeRange(),
    onkeydown: (/** @type {KeyboardEvent} */ event) => event.key === "Escape" && this.#clearRange()}));
  reset = h("button.button", {id: "reset", onclick: () => { reset(); focus(this.chart); }}, "Whole run");

  constructor() {
    const isOverPrograms = (/** @type {PointerEvent} */ event) => event.clientY > this.frameLane.element.getBoundingClientRect().bottom;
    const [small, large] = [this.overview, this.frameLane].map(lane => sheet(lane, (frame, event) => tooltip(narrow(view), frame, isOverPrograms(event))));
    small.append(this.window);
    large.append(this.marker);
    this.chart = h(".chart", {id: "chart", tabindex: 0, role: "application", "aria-label": "Frame time over the run", "aria-describedby": "keys", onkeydown: onKey},
      h(".overview", h("span.soft", "run"), this.overview.element, small),
      h(".lanes", this.frameLane.element, this.programLane?.element, this.memoryLane?.element, large));
    const key = h(".legend.grow", h("span", dot("accent"), "frame time"), h("span", dot("good"), isSampled ? "GPU busy, where timed" : "GPU busy"),
      hitches.length > 0 && h("span", dot("bad"), "hitch"), loadingSpans.length > 0 && h("span", dot("rest"), "loading"),
      memory && h("span", dot("c2"), "GPU memory, at the bottom"));
    this.element = section("frames", "Frame time", [key, h(".tools", h("label.soft.small", "Frames ", this.range), this.reset)],
      this.fault, this.stats, this.chart, this.legend, this.notes, this.moment,
      h("p.keys.soft.small.under", {id: "keys"}, h("span", "Drag to select a stretch, or click a frame. Keys in the chart:"),
        HELP.map(([keys, text]) => h("span", keys.split(" ").map(key => h("kbd", key)), ` ${text}`))));
    addEventListener("resize", () => this.#drawChart(narrow(view)));
  }

  #clearRange() {
    this.range.value = "";
    this.#takeRange();
  }

  #takeRange() {
    const isOne = /^\s*\d+\s*$/.test(this.range.value), frames = parseFrames(isOne ? `${this.range.value}-${this.range.value}` : this.range.value);
    if (typeof frames === "string") fill(this.fault, sentence(frames));
    else if (isOne) showFrame(Number(this.range.value));
    else change({frames, frame: null});
  }

  #drawOverview = remembered((/** @type {number} */ width) => width > 0 && this.overview.draw());

  #drawLanes = remembered((/** @type {Selection} */ selection, /** @type {boolean} */ isFullHeight, /** @type {number} */ width) => {
    const cut = width > 0 ? [this.frameLane, this.programLane, this.memoryLane].flatMap(lane => lane?.draw(selection, isFullHeight) ?? []) : [];
    cover(this.window, selection.frames && spanOf(selection.frames), this.overview.view);
    fill(this.stats, figures(selection));
    fill(this.legend, this.programLane && this.#programKey(selection));
    fill(this.notes, caveats(selection), this.#cutNote(cut));
  });

  /** @param {Selection} selection */
  #programKey(selection) {
    const named = selection.rows.slice(0, selection.colours.size).filter(row => !row.isPart);
    return [h("b", selection.scope ? `GPU time in ${selection.scope.path || "no scope"}` : "GPU time by program"),
      named.map(({program}) => link(program.id, () => showProgram(program), dot(colourOf(selection, program)), program.label)),
      selection.unfiltered.filter(row => row.ms).length > named.length && h("span", dot("rest"), "others"),
      blocks.some(block => block.timed < block.play) && h("span", h("span.dot.stall", {style: "background:var(--soft)"}), "hatched: estimated")];
  }

  /** @param {Peak[]} cut */
  #cutNote(cut) {
    const toggle = () => {
      this.isFullHeight = !this.isFullHeight;
      this.draw(narrow(view));
    };
    return (cut.length > 0 || this.isFullHeight) && [
      cut.length > 0 && ` ▲ marks ${count(cut.length, "peak")} cut off by the scale, of up to ${figure(highest(cut, peak => peak.ms))} ms.`, " ",
      h("button.link", {id: "full-height", onclick: toggle}, this.isFullHeight ? "Fit the usual frames" : "Show the full height")];
  }

  #drawMoment = remembered((/** @type {Selection} */ selection, /** @type {number | null} */ frame) => {
    const hitch = hitches.find(hitch => hitch.frame === frame);
    const span = frame == null ? null : hitch ? {start: hitch.start, end: hitch.start + hitch.ms} : asideOf(frame) ?? sliceOf(frame);
    cover(this.marker, span, this.frameLane.view);
    /** @type {(id: string, text: string, onclick: () => void) => HTMLElement} */
    const button = (id, text, onclick) => h("button.button", {id, onclick}, text);
    fill(this.moment, frame != null && [h(".grow", panel(selection, frame)), h(".tools",
      hitches.length > 1 && [button("previous-hitch", "Previous hitch", () => nextHitch(-1)), button("next-hitch", "Next hitch", () => nextHitch(1))],
      button("zoom-in", "Zoom to it", () => { zoomAround(frame); this.chart.scrollIntoView({block: "nearest"}); }),
      button("unpick", "Close", () => { change({frame: null}); focus(this.chart); }))]);
  });

  /** @param {Selection} selection */
  #drawChart(selection) {
    this.#drawOverview(this.chart.clientWidth);
    this.#drawLanes(selection, this.isFullHeight, this.chart.clientWidth);
    this.#drawMoment(selection, view.frame);
  }

  /** @param {Selection} selection */
  draw(selection) {
    this.#drawChart(selection);
    this.range.value = selection.frames?.join("-") ?? "";
    this.reset.hidden = !selection.frames;
    fill(this.fault);
  }
}
