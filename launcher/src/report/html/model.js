// The run, unpacked from what the Rust files beside this one wrote. Times are in milliseconds.

import {part} from "ui/dom.js";
/** @import {Figure} from "ui/figures.js" */

/** @typedef {{kind: string, program: string | null, ms: Figure, text: string}} Cause */
/** @typedef {{first_frame: number, frames: number, start_ms: number, ms: number, cause: string, program: string | null}} LoadingStretch */
/**
 * @typedef {object} Run What the page reads of run.json.
 * @property {string[]} command
 * @property {string} fips_version
 * @property {Figure} started
 * @property {Figure} exit
 * @property {number} frames
 * @property {number} measured_frames
 * @property {string[]} warnings
 * @property {Figure} fps
 * @property {Record<string, number> | null} frame_ms
 * @property {Figure} gpu_busy_ms
 * @property {Figure} present_ms
 * @property {Figure} overhead_pct
 * @property {{frames: number, ms: number, stretches: LoadingStretch[]} | null} loading
 * @property {{renderer: string, clock: string, calls: number}[]} contexts
 * @property {{bound: string | null, reason: string, gpu_busy_pct: number, hitches: number,
 *   worst_frames: {frame: number, gpu_busy_ms: Figure, causes: Cause[]}[]}} findings
 */
/** @typedef {[firstBlock: number, base64: string]} Packed */
/** @typedef {[name: string, text: number | null, origins: [line: number, lines: number, file: string, fileLine: number][]]} File */
/** @typedef {[text: string, shows: string, note: string | null]} Source */
/** @typedef {[pct: number, low: number, high: number]} Interval */
/** @typedef {{name: string, kind: string, file: string, lines: number[], shader: string, shader_lines: number[], saved: Interval}} Hotspot */
/**
 * @typedef {{limit: string, shares: [string, Interval][], hotspots: Hotspot[], gains: string[], skipped: [string, string][],
 *   experiments: [string, Figure, Figure, Interval | null, number, string][]}} Explanation
 */

/**
 * @type {{
 *   run: Run, name: string, headline: string, stalls: string[], narrowing_advice: string | null,
 *   counters_left_out: number, series_left_out: number, families: [name: string, ranks: number[]][],
 *   slices: [number, number, number, number, Figure, Figure, Figure, number][],
 *   blocks: [number, number, number, number, Figure, Figure, Figure][],
 *   hitches: [number, number, number, number, [number, number, Figure][], number][],
 *   programs: [string, string, Figure[], [string, Figure, Figure, Figure][], [number | null, Figure, Figure][], Packed][],
 *   scopes: [string, string, number, Figure, Figure, Figure, boolean, Packed][],
 * }}
 */
export const data = part("data");
export const {run} = data;

/** @param {Figure} micros */
const millis = micros => micros == null ? null : micros / 1000;

/** Frames, or groups of them in a long run. */
export const slices = data.slices.map(([first, frames, start, end, mean, max, busy, loading], index) => ({
  // Frames for pictures and experiments have no length, and are in no slice.
  index, first, last: frames > 1 && data.slices[index + 1] ? data.slices[index + 1][0] - 1 : first + frames - 1,
  start: start / 1000, end: end / 1000,
  mean: millis(mean), max: millis(max), busy: millis(busy), isLoading: loading === 1,
}));
/** @typedef {typeof slices[number]} Slice */

/**
 * The last of `items` whose key is at most `value`, or else the first.
 * @template {string} K
 * @template {Record<K, number>} T
 * @param {T[]} items
 * @param {K} key
 * @param {number} value
 */
export function lastAtMost(items, key, value) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (items[middle][key] <= value) low = middle; else high = middle - 1;
  }
  return items[low];
}

/** @param {number} frame */
export const sliceOf = frame => lastAtMost(slices, "first", frame);

/** The frames that went to pictures or experiments, where they lie between two slices. */
export const asides = slices.flatMap((slice, index) => {
  const next = slices[index + 1];
  return next?.first > slice.last + 1 ? [{first: slice.last + 1, last: next.first - 1, start: slice.end, end: next.start}] : [];
});
export const asideFrames = data.slices.reduce((left, [, frames]) => left - frames, run.frames);

/** @param {number} frame */
export const asideOf = frame => asides.find(({first, last}) => first <= frame && frame <= last);

/** The groups of frames in which programs and scopes have times. */
export const blocks = data.blocks.map(([first, frames, play, timed, mean, max, nanos], index) => ({
  index, first, last: first + frames - 1, frames, play, timed, mean, max, gpu: nanos == null ? null : nanos / 1e6,
  start: (sliceOf(first)?.last < first ? sliceOf(first).end : sliceOf(first)?.start) ?? 0, end: sliceOf(first + frames - 1)?.end ?? 0,
}));
/** @typedef {typeof blocks[number]} Block */

/** A program's or a scope's time a frame in each block. */
class Series {
  /** @type {Float32Array | undefined} */
  #nanos;

  /** @param {Packed} packed */
  constructor([first, text]) {
    this.first = first;
    this.text = text;
  }

  get nanos() {
    if (!this.#nanos) {
      const text = atob(this.text), bytes = new Uint8Array(text.length);
      for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
      this.#nanos = new Float32Array(bytes.buffer);
    }
    return this.#nanos;
  }

  /** @param {Block} block */
  in(block) {
    return (this.nanos[block.index - this.first] ?? 0) / 1e6;
  }

  /**
   * Null if it has no time in any block that has a weight.
   * @param {Float64Array} weights By block.
   */
  weighted(weights) {
    const {nanos, first} = this;
    let total = 0;
    for (let at = 0; at < nanos.length; at++) total += nanos[at] * weights[first + at];
    return total > 0 ? total / 1e6 : null;
  }
}

/** Slowest first. */
export const programs = data.programs.map(([id, label, [ms, pct, error, p95, max, calls, once], stages, passes, series], rank) => ({
  rank, id, label, ms, pct, error, p95, max, calls, once, series: new Series(series),
  stages: stages.map(([name, ms, active, stall]) => ({name, ms, active, stall})),
  passes: passes.map(([scope, ms, calls]) => ({scope: scope ?? data.scopes.length, ms: ms ?? 0, calls})),
}));
/** @typedef {typeof programs[number]} Program */

/** Each follows its parent, and those inside it end before the index `end`. The last holds what is in no scope. */
export const scopes = [...data.scopes, /** @type {typeof data.scopes[number]} */ (["", "in no scope", 0, null, null, null, false, [0, ""]])]
  .map(([path, name, depth, ms, self, offset, isInferred, series], index) =>
    ({index, end: index + 1, path, name, depth, ms, self, offset, isInferred, series: new Series(series)}));
for (const scope of scopes.toReversed()) {
  while (scopes[scope.end]?.depth > scope.depth) scope.end = scopes[scope.end].end;
}
/** @typedef {typeof scopes[number]} Scope */
export const NO_SCOPE = scopes[scopes.length - 1];

/** Worst first. Only the first few have causes and programs. */
export const hitches = data.hitches.map(([frame, start, ms, usual, work, programCount]) => {
  const known = run.findings.worst_frames.find(worst => worst.frame === frame);
  return {frame, start, ms, usual, programCount, busy: known?.gpu_busy_ms, causes: known?.causes,
    work: work.map(([rank, calls, ms]) => ({program: programs[rank], calls, ms}))};
});
/** @typedef {typeof hitches[number]} Hitch */

export const families = data.families.map(([name, ranks]) => ({name, variants: new Set(ranks.map(rank => programs[rank]))}));

/** @param {Program} program */
export function detailsOf(program) {
  /** @type {[string[], string, Figure[], [Figure[], string][], [string, string, Figure, string, Figure][], File[]]} */
  const [[origin, key, paths, clock], kind, [p50, compile], stages, counters, files] = part("details")[program.rank];
  return {origin, key, paths, clock, kind, p50, compile, stages, counters, files};
}

/** @returns {Source[]} */
export const sources = () => part("sources");

/** @type {(program: Program) => Explanation | undefined} */
export const explanationOf = ({id}) => part("explained")[id];

/** @param {Program} program */
export function pictureOf({id}) {
  /** @type {[png: string, changedPct: number] | undefined} */
  const picture = part("pictures")[id];
  return picture && {src: `data:image/png;base64,${picture[0]}`, changed: picture[1]};
}

/** Frames also have no length in a process that never presents, and then this is empty. */
export const asidePurpose = [["pictures", "pictures"], ["explained", "experiments"]]
  .flatMap(([name, purpose]) => Object.keys(part(name)).length > 0 ? purpose : []).join(" and ");

const SHORT_ID = 8;
const byPrefix = Map.groupBy(programs, program => program.id.slice(0, SHORT_ID));

/**
 * The shortest start of its id that no other program has. Operations have names for ids, and those stay whole.
 * @param {Program} program
 */
export function shortId({id}) {
  const others = (byPrefix.get(id.slice(0, SHORT_ID)) ?? []).filter(other => other.id !== id);
  let length = id.startsWith("p-") ? SHORT_ID : id.length;
  while (length < id.length && others.some(other => other.id.startsWith(id.slice(0, length)))) length++;
  return id.slice(0, length);
}

/**
 * The programs that an id, or the start of one, may mean.
 * @param {string} text
 */
export function programsCalled(text) {
  const id = text.toLowerCase();
  const found = (byPrefix.get(id.slice(0, SHORT_ID)) ?? programs).filter(program => program.id.startsWith(id));
  return found.some(program => program.id === id) ? found.filter(program => program.id === id) : found;
}
