// What `fips explain` found out: about one program, and in short about all of them.

import {h} from "ui/dom.js";
import {count, figure, signed, sum} from "ui/figures.js";
import {bar, dot, number, section, table} from "ui/parts.js";
import {baseName} from "report/html/code.js";
import {programLink} from "report/html/links.js";
import {explanationOf, programs} from "report/html/model.js";
/** @import {Explanation, Hotspot, Interval} from "report/html/model.js" */

/** @type {Record<string, string>} */
const COLOURS = {geometry: "vertex", fill: "c1", texture: "c4", math: "fragment"};
/** explanation.rs has the same limit. */
const SMALL_SHARE = 10;

/** @param {Interval} share */
const part = ([value, low, high]) => value > 0 ? `${value.toFixed(0)}% (${low.toFixed(0)} to ${high.toFixed(0)})`
  : high < SMALL_SHARE ? "none" : `none seen (up to ${high.toFixed(0)}%)`;

/** @param {Explanation} explanation */
export const limitText = ({limit}) => limit && `limited by ${limit.replace("-", " ")}`;

/** @param {Hotspot} hotspot */
function placeOf({file, shader, lines: [first, last]}) {
  return `${file === shader ? file : baseName(file)}:${first}${last > first ? `-${last}` : ""}`;
}

/** @param {Explanation} explanation */
function experimentTable({experiments}) {
  const rows = experiments.map(([name, base, variant, change, pairs, note]) => h("tr",
    h("td", name, note && h("span.why", note)), [base, variant].map(figure).map(number),
    number(change && (change[1] <= 0 && change[2] >= 0 ? "none" : signed(change[0]))),
    h("td.number.soft", change && `${signed(change[1])} to ${signed(change[2])}`), number(figure(pairs))));
  return h("details", h("summary", count(rows.length, "experiment")),
    table(["Experiment", ">Base ms", ">Changed ms", ">Change", ">Interval", ">Pairs"], rows));
}

/**
 * @param {Explanation} explanation
 * @param {(hotspot: Hotspot) => void} show Scrolls to its code.
 */
export function explained(explanation, show) {
  const {shares, hotspots, gains, skipped, experiments} = explanation;
  const rows = hotspots.map(hotspot => h("tr.pick", {onclick: () => show(hotspot)},
    h("td", h("button.link.mono", hotspot.name)), h("td.soft", hotspot.kind), h("td.soft.mono", placeOf(hotspot)),
    h("td.meter", bar([[hotspot.saved[0] / 100, "bad"]])), number(part(hotspot.saved))));
  const reasons = [...Map.groupBy(skipped, ([, reason]) => reason)];
  return h(".explained",
    h("h3", "Why it is slow"), h("p.big.long", explanation.limit ? `It is ${limitText(explanation)}` : "The experiments name no single limit"),
    shares.length > 0 && [bar(shares.map(([name, [value]]) => [value / Math.max(100, sum(shares, ([, [pct]]) => pct)), COLOURS[name]])),
      h(".legend", shares.map(([name, share]) => h("span", dot(COLOURS[name]), `${name} ${part(share)}`)))],
    gains.map(gain => h("p.gain", gain)),
    rows.length > 0 && [table(["Code", "Kind", "Where", "", ">Time saved without it"], rows),
      h("p.soft.small", "Each was replaced on its own, so the savings need not add up. In brackets are 95% intervals.",
        hotspots.some(({file, shader}) => file === shader) && " Lines in shaders/ are those of the report's copies; with --source DIR they are those of your own files.")],
    reasons.map(([reason, named]) => h("p.small.skipped", h("span.tag.warn", "skipped"), ` ${named.map(([name]) => name).join(", ")}: ${reason}`)),
    experiments.length > 0 && experimentTable(explanation));
}

/** The experiments belong to no stretch or scope, so no selection narrows this. */
export function explanations() {
  const rows = programs.flatMap(program => {
    const explanation = explanationOf(program);
    if (!explanation) return [];
    const {limit, hotspots: [hotspot], gains} = explanation;
    return h("tr", h("td", programLink(program)), h("td", limit ? h("span.tag.warn", limit.replace("-", " ")) : h("span.soft", "no single thing")),
      h("td.wide", hotspot && h("", h("code", hotspot.name), " ", h("code.soft", placeOf(hotspot)), `: ${part(hotspot.saved)} of its time`),
        gains.map(gain => h(".soft.small", gain))));
  });
  return rows.length > 0 && section("explanations", "Why they are slow",
    h("span.soft.small", "from the experiments of fips explain · click a program for its code, shaded by cost"),
    table(["Program", "Limited by", "Costliest code, and the gain"], rows));
}
