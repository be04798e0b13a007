// The ways from one part of the page to another.

import {focus, h} from "ui/dom.js";
import {change, view} from "report/html/address.js";
import {programsCalled, shortId} from "report/html/model.js";
import {narrow} from "report/html/narrow.js";
/** @import {Content} from "ui/dom.js" */
/** @import {View} from "report/html/address.js" */
/** @import {Cause, LoadingStretch, Program} from "report/html/model.js" */

/** @type {Record<string, string>} */
const CAUSES = {compile: "compile", first_draw: "first use", upload: "upload", readback: "readback", spike: "spike", present: "present"};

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

/**
 * The terminal's text of a cause cuts the label short. Here it is whole, and has its id.
 * @param {Cause} cause
 * @param {(program: Program) => Content} name
 */
export function causeText({kind, program: id, text}, name) {
  const [program] = id ? programsCalled(id) : [];
  if (!program) return text;
  return kind === "spike" ? [name(program), text.slice(text.lastIndexOf('" took') + 1)] : [`${text}: `, name(program)];
}

/**
 * As `causeText`, for a stretch of loading.
 * @param {LoadingStretch} stretch
 */
export function loadingCause({cause, program: id}) {
  const [, before, after] = /^(the first use of )".*"(.*)$/s.exec(cause) ?? [], [program] = id ? programsCalled(id) : [];
  return before && program ? [before, programLink(program), after] : cause;
}

/** @param {Cause} cause */
export const causeLine = cause =>
  h(".cause", h(cause.ms == null ? "span.tag.soft" : "span.tag.warn", CAUSES[cause.kind]), " ", causeText(cause, programLink));
