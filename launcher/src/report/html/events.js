// The lists of hitches and of loading.

import {fill, focus, h} from "ui/dom.js";
import {count, figure} from "ui/figures.js";
import {head, number, table} from "ui/parts.js";
import {causeLine, causeText, link, programLink, showFrame} from "report/html/links.js";
import {data, hitches, run} from "report/html/model.js";
import {place, remembered} from "report/html/narrow.js";
import {stacks} from "report/html/stacks.js";
/** @import {Content} from "ui/dom.js" */
/** @import {Selection} from "report/html/narrow.js" */

const FIRST_ROWS = 5, MORE_ROWS = 200;

/** @param {number} ms */
const seconds = ms => number(`${(ms / 1000).toFixed(2)} s`);

/** @type {(frame: number, text: string, ...cells: Content[]) => HTMLElement} */
const frameRow = (frame, text, ...cells) =>
  h("tr.pick", {onclick: () => showFrame(frame)}, h("td", link(`frame=${frame}`, () => showFrame(frame), text)), cells);

/**
 * A table that begins with its first few rows.
 * @template T
 * @param {string[]} titles
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} row
 */
function growing(titles, items, row) {
  const element = h("");
  const draw = (/** @type {number} */ most) => {
    const rest = items.length - most;
    const more = () => {
      draw(most + MORE_ROWS);
      focus(element.querySelectorAll("tbody tr")[most].querySelector("a"));
    };
    fill(element, table(titles, items.slice(0, most).map(row)),
      rest > 0 && h("button.button.more", {onclick: more}, `Show ${rest > MORE_ROWS ? `${MORE_ROWS} of ` : ""}${figure(rest)} more`));
  };
  draw(FIRST_ROWS);
  return element;
}

export class HitchesSection {
  element = h("section", {id: "hitches"});

  draw = remembered((/** @type {Selection} */ selection) => {
    const own = selection.hitches, listed = hitches.filter(hitch => !hitch.isIdle).length, unlisted = run.findings.hitches - listed;
    const counted = figure(run.findings.hitches) + (listed < hitches.length ? `, and ${count(hitches.length - listed, "idle gap")}` : "");
    const all = selection.stretch ? `${figure(own.length)} of ${counted} ${place({...selection, scope: null})}` : counted;
    fill(this.element, head("Hitches", h("span.soft.small", `${all} · worst first, against the frames around each · click one to pick it out`)),
      own.length > 0 && growing(["Frame", ">At", ">ms", ">Usual ms", ">GPU ms", "Cause"], own, ({frame, start, ms, usual, busy, causes}) =>
        frameRow(frame, `${frame}`, seconds(start), h("td.number.bad", h("b", figure(ms))), [usual, busy].map(figure).map(number),
          h("td.wide", causes.length > 0 ? causes.map(causeLine) : h("span.soft", "the data shows none")))),
      !selection.stretch && stacks.groups.length > 0 && h("", {id: "groups"}, h("h3", "By cause"),
        growing(["Worst frame", ">Hitches", ">ms lost", "Every", "Cause"], stacks.groups, ([hitches, lost, frame, period, cause]) =>
          frameRow(frame, `${frame}`, [hitches, lost].map(figure).map(number), h("td", period || "–"), h("td.wide", cause)))),
      unlisted > 0 && h("p.soft.small.more", `The run's ${count(unlisted, "mildest hitch is", "mildest hitches are")} not listed; hitches.csv has them all.`));
  });
}

export class LoadingSection {
  element = h("section", {id: "loading"});

  draw = remembered((/** @type {Selection} */ {frames}) => {
    const {stretches = [], frames: all = 0, ms = 0} = run.loading ?? {}, [from, to] = frames ?? [0, Infinity];
    const own = stretches.filter(({first_frame, frames}) => first_frame <= to && first_frame + frames > from).sort((a, b) => b.ms - a.ms);
    const unlisted = stretches.reduce((left, stretch) => left - stretch.frames, all);
    this.element.hidden = own.length === 0;
    fill(this.element, head("Loading", h("span.soft.small", `${figure(ms)} ms in ${count(all, "frame")} of the run, which the figures above leave out`)),
      growing(["Frames", ">At", ">ms", "Cause"], own, stretch => {
        const {first_frame: first, frames, start_ms, ms} = stretch;
        return frameRow(first, frames > 1 ? `${first} to ${first + frames - 1}` : `${first}`, seconds(start_ms), number(figure(ms)),
          h("td.wide", stretch.cause ? causeText(data.loading_causes[stretches.indexOf(stretch)], programLink) : h("span.soft", "the data shows none")));
      }),
      unlisted > 0 && h("p.soft.small.more", `${count(unlisted, "frame")} in shorter stretches are marked only in the chart and in frames.csv.`));
  });
}
