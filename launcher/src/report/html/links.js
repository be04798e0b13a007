// The ways from one part of the page to another.

import {focus, h} from "ui/dom.js";
import {change, view, within} from "report/html/address.js";
import {programs, shortId} from "report/html/model.js";
import {narrow} from "report/html/narrow.js";
/** @import {Content} from "ui/dom.js" */
/** @import {View} from "report/html/address.js" */
/** @import {Cause, Phase, Program} from "report/html/model.js" */

/** @param {Program} program */
export function scrollToProgram(program) {
  const row = document.getElementById(program.id);
  row?.scrollIntoView();
  focus(row?.querySelector("button"));
}

/**
 * Opens a program, giving up no more of the selection than hides it.
 * @param {Program} program
 */
export function showProgram(program) {
  /** @type {Partial<View>[]} */
  const widenings = [{}, {filter: ""}, {filter: "", scope: null}, {filter: "", scope: null, frames: null}];
  const widening = widenings.find(changes => narrow({...view, ...changes}).rows.some(row => row.program === program));
  change({...widening, open: [...view.open.filter(other => other !== program), program]});
  scrollToProgram(program);
}

/** @param {Phase} phase */
export const showPhase = ({first, last}) => change({frames: within([first, last]), frame: null});

/**
 * Picks a frame out in the chart.
 * @param {number} frame
 */
export function showFrame(frame) {
  const isInView = !view.frames || view.frames[0] <= frame && frame <= view.frames[1];
  change({frame, frames: isInView ? view.frames : null});
  document.getElementById("frames")?.scrollIntoView();
  focus(document.getElementById("chart"));
}

/** @type {(address: string, follow: () => void, ...content: Content[]) => HTMLElement} */
export const link = (address, follow, ...content) => h("a", {
  href: `#${address}`,
  "data-key": address,
  onclick(/** @type {MouseEvent} */ event) {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow();
  },
}, content);

/** @param {Program} program */
export const idTag = program => program.id.startsWith("p-") && [" ", h("span.id", shortId(program))];

/** @param {Program} program */
export const programLink = program => link(program.id, () => showProgram(program), program.label, idTag(program));

/** @type {(cause: Cause, name: (program: Program) => Content) => Content} */
export function causeText({program: rank, before, after}, name) {
  const program = rank != null && name(programs[rank]);
  return after != null ? [before, program, after] : before && [before, program && [": ", program]];
}

/** @param {Cause} cause */
export const causeLine = cause => h(".cause", h(cause.isMeasured ? "span.tag.warn" : "span.tag.soft", cause.tag), " ", causeText(cause, programLink));
