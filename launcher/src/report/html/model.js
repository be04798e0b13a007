// The run, unpacked from what the Rust files beside this one wrote. Times are in milliseconds.

import {part} from "ui/dom.js";
/** @import {Figure} from "ui/figures.js" */

/** @typedef {{tag: string, isMeasured: boolean, program: number | null, before: string, after: string | null}} Cause Words around a program. */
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
 * @property {{api: string, renderer: string, clock: string, calls: number}[]} contexts
 * @property {{frame: number, start_ms: number, ms: number, ended: boolean, program: string | null}[]} stalls
 * @property {{pid: number, name: string, calls: number}[]} processes
 * @property {{bound: string | null, reason: string, gpu_busy_pct: Figure, hitches: number, worst_phase: number | null}} findings
 */
/**
 * @typedef {{number: number, kind: string, first: number, last: number, start: number, ms: number, frameMs: Figure, p99: Figure, gpu: Figure,
 *   hitches: number, program: number | null, programMs: Figure, bound: string | null, busyPct: Figure, headline: string, reason: string}} Phase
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
 *   run: Run, name: string, headline: string, stalls: string[], is_software: boolean, interval_note: string | null,
 *   counters_left_out: number, series_left_out: number, families: [name: string, ranks: number[]][],
 *   phases: Phase[], loading_causes: Cause[],
 *   slices: {first: number, frames: number, start: number, end: number, mean?: number, max?: number, busy?: number, loading?: true,
 *     played: [number, number, number] | null, timed: number}[],
 *   blocks: {first: number, frames: number, play: number, timed: number, nanos: Figure}[],
 *   hitches: {frame: number, start: number, ms: number, usual: number, busy: Figure, isIdle: boolean, causes: Cause[],
 *     work: {rank: number, calls: number, usualCalls: number, ms: Figure}[], programCount: number}[],
 *   programs: {id: string, label: string, ms: Figure, pct: Figure, error: Figure, p95: Figure, max: Figure, calls: Figure, once?: number,
 *     usual?: number, remark?: string, stages: {name: string, ms: Figure, active?: number, stall?: number}[],
 *     passes: {scope: number | null, ms: Figure, calls: Figure}[], series: Packed}[],
 *   scopes: {path: string, name: string, depth: number, ms: Figure, self: Figure, offset: Figure, isInferred: boolean, series: Packed}[],
 * }}
 */
export const data = part("data");
export const {run, phases} = data;
export const playPhases = phases.filter(phase => phase.kind === "play");
/** Only where there are several. */
export const worstPhase = phases.find(phase => phase.number === run.findings.worst_phase);
/** The wait for a frame that never came. */
export const hang = run.stalls.find(stall => !stall.ended);

/** @param {Figure} micros */
const millis = micros => micros == null ? null : micros / 1000;

/** Frames, or groups of them in a long run. */
export const slices = data.slices.map(({first, frames, start, end, mean, max = mean, busy, loading, played, timed}, index) => ({
  // Frames for pictures and experiments have no length, and are in no slice.
  index, first, last: frames > 1 && data.slices[index + 1] ? data.slices[index + 1].first - 1 : first + frames - 1,
  start: start / 1000, end: end / 1000,
  mean: millis(mean), max: millis(max), busy: millis(busy), isLoading: loading === true,
  timed, played: played && {frames: played[0], mean: played[1] / 1e6, max: played[2] / 1e6},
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
export const asideFrames = data.slices.reduce((left, {frames}) => left - frames, run.frames);

/** @param {number} frame */
export const asideOf = frame => asides.find(({first, last}) => first <= frame && frame <= last);

/** The groups of frames in which programs and scopes have times. */
export const blocks = data.blocks.map(({first, frames, play, timed, nanos}, index) => ({
  index, first, last: first + frames - 1, frames, play, timed, gpu: nanos == null ? null : nanos / 1e6,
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
export const programs = data.programs.map((program, rank) => ({
  ...program, rank, series: new Series(program.series),
  passes: program.passes.map(({scope, ms, calls}) => ({scope: scope ?? data.scopes.length, ms: ms ?? 0, calls})),
}));
/** @typedef {typeof programs[number]} Program */

/** Each follows its parent, and those inside it end before the index `end`. The last holds what is in no scope. */
export const scopes = [...data.scopes, /** @type {typeof data.scopes[number]} */ ({path: "", name: "in no scope", depth: 0, isInferred: false, series: [0, ""]})]
  .map((scope, index) => ({...scope, index, end: index + 1, series: new Series(scope.series)}));
for (const scope of scopes.toReversed()) {
  while (scopes[scope.end]?.depth > scope.depth) scope.end = scopes[scope.end].end;
}
/** @typedef {typeof scopes[number]} Scope */
export const NO_SCOPE = scopes[scopes.length - 1];

/** Worst first, with the idle gaps. Only the first few have programs. */
export const hitches = data.hitches.map(hitch => ({...hitch, work: hitch.work.map(work => ({...work, program: programs[work.rank]}))}));
/** @typedef {typeof hitches[number]} Hitch */

export const families = data.families.map(([name, ranks]) => ({name, variants: new Set(ranks.map(rank => programs[rank]))}));

/**
 * @type {(program: Program) => {origin: string, key: string, paths: string, clock: string, kind: string, p50: Figure, compile: Figure,
 *   stages: {invocations: Figure, error: Figure, each: Figure, overdraw: Figure, source: string}[],
 *   counters: {group: string, name: string, value: Figure, unit: string, coverage: Figure}[], files: File[]}}
 */
export const detailsOf = program => part("details")[program.rank];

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
export const asidePurpose = [["pictures", "pictures"], ["explained", "experiments"], ["fixes", "trials of fixes"]]
  .flatMap(([name, purpose]) => Object.keys(part(name) ?? {}).length > 0 ? purpose : []).join(" and ");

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
