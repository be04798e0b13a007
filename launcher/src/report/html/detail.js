// One program's figures, picture and source.

import {h} from "ui/dom.js";
import {figure, highest, percent, sum} from "ui/figures.js";
import {bar, dot, number, stat, table} from "ui/parts.js";
import {change} from "report/html/address.js";
import {source} from "report/html/code.js";
import {explained} from "report/html/explained.js";
import {NO_SCOPE, detailsOf, explanationOf, pictureOf, scopes} from "report/html/model.js";
/** @import {Figure} from "ui/figures.js" */
/** @import {BarPart} from "ui/parts.js" */
/** @import {Program} from "report/html/model.js" */

/** @typedef {Program["stages"][number]} Stage */

/**
 * With its interval, if that is wider than `least` percent. One that takes in nothing is a bound.
 * @type {(value: Figure, error: Figure, least: number) => HTMLElement}
 */
export const estimate = (value, error, least) => number(value != null && error != null && error >= 100
  ? `<${figure(Math.max(0.001, value * (1 + error / 100)))}`
  : [figure(value), error != null && error > least && h("span.soft.small", ` ±${Math.max(1, Math.round(error))}%`)]);

/** @param {{name: string}} stage */
export const stageName = stage => stage.name.replace("_", " ");

/** @type {(stages: Stage[], whole: number) => BarPart[]} `whole` is the time that fills the bar. */
export const stageParts = (stages, whole) => stages.flatMap(({name, ms, active, stall}) => /** @type {BarPart[]} */ (
  !ms ? [] : stall == null ? [[ms / whole, name]] : [[(active ?? 0) / whole, name], [stall / whole, name, true]]));

/**
 * Such as "fragment 88%, 40% stalled". Null if no stage has a time.
 * @param {Program} program
 */
export function leadingStage({stages}) {
  const ms = highest(stages, stage => stage.ms), stage = stages.find(stage => stage.ms === ms);
  if (!stage || ms === 0) return null;
  const stalled = stage.stall == null ? "" : `, ${Math.round(100 * stage.stall / ms)}% stalled`;
  return `${stageName(stage)} ${Math.round(100 * ms / sum(stages, stage => stage.ms))}%${stalled}`;
}

/** @param {Program} program */
function tables(program) {
  const {stages: counts, counters} = detailsOf(program), longest = highest(program.stages, stage => stage.ms);
  const hasStalls = program.stages.some(stage => stage.stall != null);
  const stages = program.stages.map((stage, at) => {
    const {invocations, error, each, overdraw, source} = counts[at];
    return h("tr", h("td", dot(stage.name), stageName(stage)), h("td.meter", !!stage.ms && bar(stageParts([stage], longest))),
      (hasStalls ? [stage.ms, stage.active, stage.stall] : [stage.ms]).map(figure).map(number), estimate(invocations, error, 0),
      [each, overdraw].map(figure).map(number), h("td.soft", source));
  });
  const passes = program.passes.filter(pass => pass.scope !== NO_SCOPE.index || program.passes.length > 1).map(({scope: index, ms, calls}) => {
    const scope = scopes[index];
    return h("tr", h("td", h("button.link", {"data-key": `${program.id}&scope=${index}`, onclick: () => change({scope})}, scope.path || scope.name)), [ms, calls].map(figure).map(number));
  });
  const counted = counters.map(({group, name, value, unit, coverage}) =>
    h("tr", h("td", name), h("td.soft", group), number(figure(value)), h("td.soft", unit), number(percent(coverage))));
  return [
    stages.length > 0 && table(["Stage", "", ">ms/frame", ...hasStalls ? [">Active", ">Stall"] : [], ">Invocations/frame", ">ns each", ">Overdraw", "Source"], stages),
    passes.length > 0 && table(["Scope", ">ms/frame", ">Calls/frame"], passes),
    counted.length > 0 && table(["Counter", "Group", ">Value", "Unit", ">Coverage"], counted)];
}

/** @param {Program} program */
export function detail(program) {
  const {origin, key, paths, clock, kind, p50, compile, files} = detailsOf(program), picture = pictureOf(program);
  const times = {mean: program.ms, p50, p95: program.p95, max: program.max, once: program.once, compile};
  const facts = [program.id, kind, clock && `timed by ${clock}`, origin === "derived" && "label derived from its source",
    key && key !== program.id && `key ${key}`];
  const explanation = explanationOf(program), hotspots = explanation?.hotspots ?? [];
  const listings = files.map(file => source(file, hotspots.filter(hotspot => hotspot.shader === file[0])));
  const element = h("",
    explanation && explained(explanation, ({shader, shader_lines}) => listings[files.findIndex(([name]) => name === shader)]?.show(shader_lines[0])),
    h(".beside", h(".grow",
      h("h3", "Over the whole run"),
      h(".stats", Object.entries(times).map(([name, ms]) => ms != null && stat(name, figure(ms), "ms")),
        program.calls != null && stat("calls", figure(program.calls), "a frame")),
      h("p.soft.small", facts.filter(Boolean).join(" · ")),
      paths && h("p.small", h("span.soft", "Built from "), h("code", paths)),
      tables(program)),
    picture && h("figure", h("img", {src: picture.src, alt: `What ${program.label} draws`}),
      h("figcaption.soft.small", `It changed ${percent(picture.changed)} of its target. Those pixels are picked out.`))),
    h(".sources", listings.map(listing => listing.element)));
  return {element, scrollBack: () => listings.forEach(listing => listing.scrollBack())};
}
