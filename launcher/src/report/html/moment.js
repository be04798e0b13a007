// What is known of one frame, for the chart's tooltip and for the panel under it.

import {h} from "ui/dom.js";
import {count, figure, sum} from "ui/figures.js";
import {dot} from "ui/parts.js";
import {causeLine, causeText, programLink} from "report/html/links.js";
import {NO_SCOPE, asideOf, asidePurpose, blocks, hitches, lastAtMost, run, scopes, sliceOf} from "report/html/model.js";
import {colourOf} from "report/html/narrow.js";
/** @import {Content} from "ui/dom.js" */
/** @import {Block, Hitch, Program} from "report/html/model.js" */
/** @import {Selection} from "report/html/narrow.js" */

const FIRST_PROGRAMS = 12;

/** @param {{first: number, last: number}} frames */
const title = ({first, last}) => first === last ? `Frame ${first}` : `Frames ${first} to ${last}`;

/** @param {number} frame */
const hitchAt = frame => hitches.find(hitch => hitch.frame === frame);

/**
 * A heading, and then phrases.
 * @param {number} frame
 */
function facts(frame) {
  const hitch = hitchAt(frame), slice = sliceOf(frame), isOne = slice.first === slice.last, aside = asideOf(frame);
  if (aside) return [h("b", title(aside)), asidePurpose ? `used for ${asidePurpose}, and in no figure` : "no length was measured"];
  if (hitch) {
    return [h("b.bad", `Frame ${frame}: ${hitch.isIdle ? "idle for" : "a hitch of"} ${figure(hitch.ms)} ms`), `usually ${figure(hitch.usual)} ms`,
      hitch.busy != null && `GPU busy ${figure(hitch.busy)} ms`];
  }
  const length = `${figure(slice.end - slice.start)} ms`;
  const loading = run.loading?.stretches.find(({first_frame, frames}) => first_frame <= slice.last && slice.first < first_frame + frames);
  return [h("b", title(slice)),
    slice.isLoading && (isOne ? `loading, ${length}` : "with loading, which is left out"), slice.isLoading && loading?.cause,
    slice.mean != null && (isOne ? `${figure(slice.mean)} ms` : `mean ${figure(slice.mean)} ms, longest ${figure(slice.max)} ms`),
    slice.mean == null && !slice.isLoading && `${length}, slowed by fips's timing`,
    slice.busy != null ? `GPU busy ${figure(slice.busy)} ms${isOne ? "" : " in those that were timed"}` : !slice.isLoading && "GPU not timed"];
}

/**
 * A block's time in a selection: that of each program with a colour, and the rest.
 * @param {Selection} selection
 * @param {Block} block
 */
export function layers({rows, colours, scope}, block) {
  const outermost = () => sum(scopes, other => other.depth === 0 ? other.series.in(block) : 0);
  const whole = !scope ? block.gpu ?? 0 : scope === NO_SCOPE ? (block.gpu ?? 0) - outermost() : scope.series.in(block);
  // A program's part in a scope is not known block by block.
  const named = rows.slice(0, colours.size).filter(row => !row.isPart).map(({program}) => ({program, ms: program.series.in(block)}));
  return {named, rest: Math.max(0, whole - sum(named, layer => layer.ms))};
}

/**
 * @param {Selection} selection
 * @param {number} frame
 * @param {(program: Program) => Content} name
 */
function blockPrograms(selection, frame, name) {
  const block = lastAtMost(blocks, "first", frame), slice = sliceOf(frame);
  if (block?.gpu == null || asideOf(frame) || run.loading && slice.isLoading && slice.first === slice.last) return null;
  const {named, rest} = layers(selection, block), isExact = block.timed >= block.play;
  /** @type {(colour: string, ms: number, text: Content) => Content} */
  const line = (colour, ms, text) => ms >= 0.0005 && h("li", dot(colour), h("b", `${isExact ? "" : "≈ "}${figure(ms)} ms`), " ", text);
  const basis = isExact ? "measured" : `estimated, with ${figure(block.timed)} of ${count(block.play, "frame")} timed`;
  return [h("p.soft", `${title(block)}, GPU time a frame, ${basis}:`), h("ul.work",
    named.toSorted((a, b) => b.ms - a.ms).map(({program, ms}) => line(colourOf(selection, program), ms, name(program))),
    line("rest", rest, "other programs"))];
}

/** @type {(selection: Selection, hitch: Hitch) => Content} */
function hitchPrograms(selection, {work, programCount}) {
  const lines = work.map(({program, ms, calls, usualCalls}) => h("li", dot(colourOf(selection, program)),
    ms != null && [h("b", `${figure(ms)} ms`), " "], programLink(program), h("span.soft", ` ${count(calls, "call")}, ${calls === usualCalls ? "as usual" : `usually ${figure(usualCalls)}`}`)));
  return [h("p.soft", work.some(({ms}) => ms != null) ? "What it drew:" : "What it drew. This frame was not timed."),
    h("ul.work", lines.slice(0, FIRST_PROGRAMS)),
    lines.length > FIRST_PROGRAMS && h("details", h("summary", `${figure(programCount - FIRST_PROGRAMS)} more`),
      h("ul.work", lines.slice(FIRST_PROGRAMS)), programCount > lines.length && h("p.soft", `${figure(programCount - lines.length)} are not listed.`))];
}

/** @type {(selection: Selection, frame: number, isOverPrograms: boolean) => Content} */
export function tooltip(selection, frame, isOverPrograms) {
  return isOverPrograms && blockPrograms(selection, frame, program => program.label)
    || [facts(frame).map(fact => fact && h("", fact)), hitchAt(frame)?.causes.map(cause => h("", causeText(cause, program => program.label)))];
}

/** @type {(selection: Selection, frame: number) => Content} */
export function panel(selection, frame) {
  const hitch = hitchAt(frame), [heading, ...phrases] = facts(frame);
  return [h("p", heading, phrases.map(phrase => phrase && [" · ", phrase])), hitch?.causes.map(causeLine),
    hitch?.work.length ? hitchPrograms(selection, hitch) : blockPrograms(selection, frame, programLink)];
}
