// The list of a run's phases of play.

import {fill, h} from "ui/dom.js";
import {count, figure} from "ui/figures.js";
import {head, number, table} from "ui/parts.js";
import {link, programLink, showPhase} from "report/html/links.js";
import {playPhases, programs, worstPhase} from "report/html/model.js";
import {remembered} from "report/html/narrow.js";
/** @import {Phase} from "report/html/model.js" */
/** @import {Selection} from "report/html/narrow.js" */

const FIRST_ROWS = 12;

/** @type {Record<string, string>} */
const LIMITS = {gpu: "GPU", cpu: "CPU", vsync: "vsync", cap: "limiter"};

/** @type {(phase: Phase, isChosen: boolean) => HTMLElement} */
const row = (phase, isChosen) => h(isChosen ? "tr.pick.open" : "tr.pick", {onclick: () => showPhase(phase)},
  h("td", link(`phase=${phase.number}`, () => showPhase(phase), `Phase ${phase.number}`), phase === worstPhase && [" ", h("span.tag.warn", "slowest")]),
  number(`${phase.first} to ${phase.last}`),
  [phase.ms / 1000, phase.frameMs && 1000 / phase.frameMs, phase.p99, phase.gpu, phase.hitches].map(figure).map(number),
  h("td", LIMITS[phase.bound ?? ""] ?? "–"),
  h("td.wide", phase.program != null && [programLink(programs[phase.program]), h("span.soft", ` ${figure(phase.programMs)} ms`)]));

export class PhasesSection {
  element = h("section", {id: "phases"});

  draw = remembered((/** @type {Selection} */ selection, /** @type {number} */ most = FIRST_ROWS) => {
    const longest = new Set([worstPhase, selection.phase, ...playPhases.toSorted((a, b) => b.ms - a.ms).slice(0, most)]);
    const shown = playPhases.filter(phase => longest.has(phase)), rest = playPhases.length - shown.length;
    fill(this.element, head("Phases", h("span.soft.small", `${count(playPhases.length, "phase")} of play · click one for its figures`)),
      table(["Phase", ">Frames", ">Seconds", ">fps", ">p99 ms", ">GPU ms", ">Hitches", "Limit", "Most GPU time"], shown.map(phase => row(phase, phase === selection.phase))),
      rest > 0 && h("button.button.more", {onclick: () => this.draw(selection, Infinity)}, `Show ${figure(rest)} shorter`));
  });
}
