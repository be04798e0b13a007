// Works out the figures of what is selected. A test holds those of a stretch to what the terminal prints.

import {highest, sum} from "ui/figures.js";
import {search} from "report/html/filter.js";
import {NO_SCOPE, blocks, hitches, playPhases, programs, scopes, slices} from "report/html/model.js";
/** @import {Figure} from "ui/figures.js" */
/** @import {Frames, View} from "report/html/address.js" */
/** @import {Program, Scope} from "report/html/model.js" */

const COLOURS = 8;

/**
 * @typedef {object} Row A program's figures in a selection.
 * @property {Program} program
 * @property {Figure} ms
 * @property {Figure} pct
 * @property {Figure} calls
 * @property {boolean} isPart Whether it also ran outside the scope.
 */

/** @type {(a: {ms: Figure}, b: {ms: Figure}) => number} */
const slowestFirst = (a, b) => (b.ms ?? -1) - (a.ms ?? -1);

/**
 * Remembers the last result, since most steps leave most of a selection as it was.
 * @type {<A extends unknown[], R>(work: (...inputs: A) => R) => (...inputs: A) => R}
 */
export function remembered(work) {
  /** @type {[unknown[], any] | undefined} */
  let last;
  return (...inputs) => {
    if (last?.[0].length !== inputs.length || last[0].some((input, at) => input !== inputs[at])) last = [inputs, work(...inputs)];
    return last[1];
  };
}

/** @param {Frames | null} frames */
const phaseOf = frames => playPhases.find(({first, last}) => first === frames?.[0] && last === frames[1]);

/** @param {Frames} asked */
function stretchOf(asked) {
  const all = blocks.filter(block => block.first <= asked[1] && block.last >= asked[0]), own = all.filter(block => block.gpu != null);
  const play = sum(own, block => block.play), weights = new Float64Array(blocks.length);
  own.forEach(block => { weights[block.index] = block.play / play; });
  // The blocks of a phase hold no other play.
  const [first, last] = phaseOf(asked) ? asked : [all[0]?.first ?? asked[0], all.at(-1)?.last ?? asked[1]];
  const frames = slices.filter(slice => slice.first <= asked[1] && slice.last >= asked[0]), played = frames.flatMap(slice => slice.played ?? []);
  const rated = sum(played, part => part.frames), mean = sum(played, part => part.mean * part.frames) / rated || null;
  return {
    first, last, play, weights, rated, mean, fps: mean && rated > 1 ? 1000 / mean : null, max: mean && highest(played, part => part.max),
    timed: sum(frames, slice => slice.timed),
    rateFrames: [frames[0]?.first ?? asked[0], frames.at(-1)?.last ?? asked[1]],
    gpu: sum(own, block => (block.gpu ?? 0) * weights[block.index]),
    extra: Math.max(0, asked[0] - first) + Math.max(0, last - asked[1]),
    blockFrames: highest(all, block => block.frames),
  };
}

const inStretch = remembered((/** @type {Frames | null} */ frames) => {
  const stretch = frames && stretchOf(frames);
  const gpu = stretch ? stretch.gpu : sum(programs, program => program.ms);
  /** @type {Row[]} */
  const rows = [];
  for (const program of programs) {
    const ms = stretch ? program.series.weighted(stretch.weights) : program.ms;
    if (!stretch) rows.push({program, ms, pct: program.pct, calls: program.calls, isPart: false});
    else if (ms != null) rows.push({program, ms, pct: gpu > 0 ? 100 * ms / gpu : null, calls: null, isPart: false});
  }
  const times = scopes.map(scope => ({ms: stretch ? scope.series.weighted(stretch.weights) : scope.ms, self: scope.self}));
  for (const scope of stretch ? scopes : []) {
    let children = 0;
    for (let child = scope.index + 1; child < scope.end; child = scopes[child].end) children += times[child].ms ?? 0;
    times[scope.index].self = Math.max(0, (times[scope.index].ms ?? 0) - children);
  }
  const scoped = sum(scopes, scope => scope.depth === 0 ? times[scope.index].ms : 0);
  // What the scopes leave over also holds the error of every estimate, so it is the last resort.
  const unscoped = unscopedTime(rows, stretch != null) ?? Math.max(0, gpu - scoped);
  times[NO_SCOPE.index] = {ms: unscoped, self: unscoped};
  return {stretch, gpu, scoped, times, rows: stretch ? rows.sort(slowestFirst) : rows};
});

/**
 * The time measured outside every scope. A stretch does not know it for a program that also runs inside one.
 * @type {(rows: Row[], isStretch: boolean) => Figure}
 */
function unscopedTime(rows, isStretch) {
  const isUnscoped = (/** @type {{scope: number}} */ pass) => pass.scope === NO_SCOPE.index;
  const outside = rows.filter(row => row.program.passes.some(isUnscoped));
  if (outside.length === 0) return null;
  if (!isStretch) return sum(outside, row => row.program.passes.find(isUnscoped)?.ms ?? 0);
  return outside.every(row => row.program.passes.length === 1) ? sum(outside, row => row.ms) : null;
}

/**
 * A program's passes, with the part of its time that each has. The report knows those parts only for the whole run, so in
 * a stretch they are shared among the scopes that ran in it.
 * @param {Row} row
 * @param {{ms: Figure}[]} times By scope.
 */
export function passesOf({program, ms}, times) {
  const ran = program.passes.filter(pass => times[pass.scope].ms != null), all = sum(ran, pass => pass.ms);
  return ran.map(pass => ({...pass, ms: all > 0 ? (ms ?? 0) * pass.ms / all : 0}));
}

const inScope = remembered((/** @type {ReturnType<typeof inStretch>} */ {stretch, rows, times}, /** @type {Scope | null} */ scope) => {
  if (!scope) return rows;
  const inside = rows.flatMap(row => {
    const all = passesOf(row, times), own = all.filter(pass => pass.scope >= scope.index && pass.scope < scope.end);
    const calls = stretch ? null : sum(own, pass => pass.calls);
    return own.length > 0 ? [{...row, ms: sum(own, pass => pass.ms), calls, isPart: own.length < all.length}] : [];
  });
  const total = sum(inside, row => row.ms);
  inside.forEach(row => { row.pct = total > 0 ? 100 * row.ms / total : null; });
  return inside.sort(slowestFirst);
});

/**
 * The slowest programs of the run keep their colours. Others take those that the selection leaves free.
 * @param {Row[]} rows
 */
function coloursOf(rows) {
  const slowest = rows.slice(0, COLOURS).filter(row => row.ms).map(row => row.program);
  const free = [...Array(COLOURS).keys()].filter(colour => !slowest.includes(programs[colour]));
  return new Map(slowest.map(program => [program, `c${program.rank < COLOURS ? program.rank : free.shift()}`]));
}

const searched = remembered(search);

const selected = remembered((/** @type {Frames | null} */ frames, /** @type {Scope | null} */ scope, /** @type {string} */ filter) => {
  const figures = inStretch(frames), unfiltered = inScope(figures, scope), found = searched(filter);
  const rows = found ? unfiltered.filter(row => found.programs.has(row.program)) : unfiltered;
  const [from, to] = frames ?? [0, Infinity];
  return {
    ...figures, frames, phase: phaseOf(frames), scope, filter, found, unfiltered, rows, stretchRows: figures.rows, colours: coloursOf(rows),
    hitches: hitches.filter(hitch => hitch.frame >= from && hitch.frame <= to),
  };
});

/** @param {View} view */
export const narrow = ({frames, scope, filter}) => selected(frames, scope, filter);
/** @typedef {ReturnType<typeof narrow>} Selection */

/** @type {(selection: Selection, program: Program) => string} */
export const colourOf = (selection, program) => selection.colours.get(program) ?? "rest";

/**
 * Such as "in frames 0 to 99 and scope sea", or nothing for the whole run.
 * @param {Selection} selection
 */
export function place({stretch, phase, scope}) {
  const frames = phase ? `phase ${phase.number}` : stretch && `frames ${stretch.first} to ${stretch.last}`;
  const parts = [frames, scope && (scope === NO_SCOPE ? "no scope" : `scope ${scope.path}`)];
  return parts.some(Boolean) ? `in ${parts.filter(Boolean).join(" and ")}` : "";
}
