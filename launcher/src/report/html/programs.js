// The ranked table of programs, and that of the files which have several variants.

import {fill, focus, h} from "ui/dom.js";
import {count, figure, highest, percent, sum} from "ui/figures.js";
import {bar, dot, head, number, table, withCode} from "ui/parts.js";
import {change, view} from "report/html/address.js";
import {detail, estimate, leadingStage, stageName, stageParts} from "report/html/detail.js";
import {limitText} from "report/html/explained.js";
import {matchingDefines} from "report/html/filter.js";
import {idTag, programLink} from "report/html/links.js";
import {NO_SCOPE, data, explanationOf, families, pictureOf, programs} from "report/html/model.js";
import {colourOf, place, remembered} from "report/html/narrow.js";
/** @import {Figure} from "ui/figures.js" */
/** @import {Program} from "report/html/model.js" */
/** @import {Row, Selection} from "report/html/narrow.js" */

const FIRST_ROWS = 15, MORE_ROWS = 100;
/** words.rs has the same limit. */
const WIDE_ERROR = 10;
const hasPictures = programs.some(pictureOf);
const stagesSeen = programs.flatMap(program => program.stages).filter(stage => stage.ms);

/** @type {Record<string, (row: Row) => Figure>} */
const FIGURES = {pct: row => row.pct, ms: row => row.ms, p95: row => row.program.p95, max: row => row.program.max, calls: row => row.calls};

/**
 * Only those that the report knows for a selection.
 * @param {Selection} selection
 */
const columnsOf = ({stretch, scope}) => [["label", "Program"], ["pct", scope ? "Share of scope" : "Share of GPU time"], ["ms", "ms/frame"],
  ...stretch || scope ? [] : [["p95", "p95 ms"], ["max", "Max ms"]], ...stretch ? [] : [["calls", "Calls"]]];

/** @type {Map<Program, number> | undefined} */
let labelOrder;

/** What is not known comes last either way. */
const ordered = remembered((/** @type {Row[]} */ rows, /** @type {string} */ key, /** @type {number} */ sign) => {
  if (key === "label") {
    const {compare} = new Intl.Collator("en", {numeric: true});
    labelOrder ??= new Map(programs.toSorted((a, b) => compare(a.label, b.label)).map((program, place) => [program, place]));
  }
  // The rows come ranked, and a program whose time is mostly a few stalls is ranked by its usual time.
  if (key === "pct" && sign < 0) return rows;
  const value = FIGURES[key] ?? (row => labelOrder?.get(row.program));
  return rows.toSorted((a, b) => +(value(a) == null) - +(value(b) == null) || sign * ((value(a) ?? 0) - (value(b) ?? 0)));
});

/** @type {(row: Row, selection: Selection) => string | false} */
const remarkOf = ({program, ms}, {stretch}) => !stretch && (program.remark ?? (ms == null && "no time: it ran in no timed frame"));

/** @param {Selection} selection */
function tally(selection) {
  const {rows, unfiltered, found} = selection;
  const matched = rows.length > 0 && `${percent(sum(rows, row => row.pct))} and ${figure(sum(rows, row => row.ms))} ms a frame between them`;
  const counted = found ? `${figure(rows.length)} of ${figure(unfiltered.length)}` : figure(rows.length);
  return [[counted, place(selection)].filter(Boolean).join(" "), found?.isByCode && rows.length > 0 && "found in their code",
    found ? matched : "click one for its source"].filter(Boolean).join(" · ");
}

/** @param {Selection} selection */
function remarks({stretch, scope, rows, unfiltered, found, times}) {
  const untimed = programs.filter(program => program.ms == null && program.once == null).length, elsewhere = (found?.programs.size ?? 0) - rows.length;
  const [own, theirs] = [scope && times[scope.index].ms, sum(unfiltered, row => row.ms)];
  return [
    rows.length === 0 && (found ? "No program matches." : "No program has a time here."),
    elsewhere > 0 && `${count(elsewhere, "program matches", "programs match")} outside this selection.`,
    !stretch && !scope && data.interval_note,
    stretch && rows.some(row => row.isPart) && "≈ marks a program that also ran outside the scope. Its time is split as it was over the whole run.",
    own && scope !== NO_SCOPE && Math.abs(theirs / own - 1) > 0.02
      && `The programs add up to ${figure(theirs)} ms and the scope has ${figure(own)} ms, since each is estimated on its own.`,
    (stretch || scope) && untimed > 0 && `${count(untimed, "program has", "programs have")} no time, and so no place in a selection.`,
    stretch && data.series_left_out > 0 && `The ${figure(data.series_left_out)} cheapest programs are only in \`fips report --frames\`.`,
  ].map(text => text && h("p.soft.small.more", withCode(text)));
}

export class ProgramsSection {
  most = FIRST_ROWS;
  /** @type {Map<Program, ReturnType<typeof detail>>} Kept, so that a source stays as the user set it. */
  details = new Map();
  tally = h("span.soft.small.grow", {id: "tally", role: "status"});
  body = h("");
  filter = /** @type {HTMLInputElement} */ (h("input", {
    id: "filter", type: "search", placeholder: "Name, file or #define", "aria-label": "Filter programs",
    oninput: () => change({filter: this.filter.value}, "filter"),
  }));

  constructor() {
    const legend = h(".legend", [...new Set(stagesSeen.map(stage => stage.name))].map(name => h("span", dot(name), stageName({name}))),
      stagesSeen.some(stage => stage.stall != null) && h("span", h("span.dot.stall", {style: "background:var(--soft)"}), "stalled"));
    this.element = h("section", {id: "programs"}, head("Programs", this.tally, legend, this.filter), this.body);
  }

  /** @type {(selection: Selection, row: Row, widest: number) => HTMLElement[]} */
  #row(selection, row, widest) {
    const {program} = row, {stretch, scope} = selection, isOpen = view.open.includes(program), colour = colourOf(selection, program);
    const toggle = () => change({open: isOpen ? view.open.filter(other => other !== program) : [...view.open, program]});
    const [stage, picture, why] = [leadingStage(program), pictureOf(program), remarkOf(row, selection)];
    const explanation = explanationOf(program);
    const defines = selection.found ? matchingDefines(program, selection.filter) : [];
    const line = h(isOpen ? "tr.pick.open" : "tr.pick", {id: program.id, onclick: toggle},
      h("td", h("button.name", {"aria-expanded": isOpen, "data-key": program.id}, dot(colour),
        hasPictures && h("span.thumb", picture && h("img", {src: picture.src, alt: ""})),
        h("span", h("span.label", program.label), idTag(program), explanation?.limit && [" ", h("span.tag.warn", limitText(explanation))],
          why && h("span.why", why), defines.map(define => h("span.why.mono", `#define ${define}`))))),
      h("td.share", h(".name", bar([[(row.pct ?? 0) / widest || 0, colour]]), h("b.number", percent(row.pct)))),
      stretch || scope ? number([`${stretch && row.isPart ? "≈ " : ""}${figure(row.ms)}`, (program.error ?? 0) > WIDE_ERROR && h("span.soft.small", {title: "Its interval over the whole run is wide"}, " ±")]) : estimate(row.ms, program.error, WIDE_ERROR),
      columnsOf(selection).slice(3).map(([key]) => number(figure(FIGURES[key](row)))),
      stagesSeen.length > 0 && h("td.stages", stage && h(".name", {title: stage},
        bar(stageParts(program.stages, sum(program.stages, stage => stage.ms))), h("span.soft.small", stage.split(",")[0]))));
    if (!isOpen) return [line];
    if (!this.details.has(program)) this.details.set(program, detail(program));
    return [line, h("tr.detail", h("td", {colspan: line.children.length}, this.details.get(program)?.element))];
  }

  #drawTable = remembered((/** @type {Selection} */ selection, /** @type {string} */ sort, /** @type {Program[]} */ open, /** @type {number} */ most) => {
    const columns = columnsOf(selection), isKnown = columns.some(([key]) => key === sort.replace("-", ""));
    const [sortKey, isFalling] = isKnown ? [sort.replace("-", ""), sort.startsWith("-")] : ["pct", true];
    const rows = ordered(selection.rows, sortKey, isFalling ? -1 : 1), widest = highest(rows, row => row.pct);
    // An open program is shown whatever its rank.
    const far = rows.slice(most).filter(row => open.includes(row.program)), rest = rows.length - most - far.length;
    const titles = columns.map(([key, text], column) => h(column > 1 ? "th.number.sorts" : "th.sorts",
      {"aria-sort": key === sortKey ? (isFalling ? "descending" : "ascending") : null},
      h("button", {id: `sort-${key}`, onclick: () => change({sort: (key === sortKey ? !isFalling : key !== "label") ? `-${key}` : key})}, text)));
    if (stagesSeen.length > 0) titles.push(h("th", selection.stretch || selection.scope ? "Stages, whole run" : "Stages"));
    const showMore = () => {
      this.most += MORE_ROWS;
      this.draw(selection);
      focus(document.getElementById(rows[most].program.id)?.querySelector("button"));
    };
    const placed = (/** @type {Row} */ row) => [
      h("tr", h("td.soft.small", {colspan: titles.length}, `Number ${figure(rows.indexOf(row) + 1)} in this order:`)), ...this.#row(selection, row, widest)];
    fill(this.body, rows.length > 0 && table(titles, [...rows.slice(0, most).flatMap(row => this.#row(selection, row, widest)), ...far.flatMap(placed)]),
      rest > 0 && h("button.button.more", {id: "more-programs", onclick: showMore}, `Show ${rest > MORE_ROWS ? `${MORE_ROWS} of ` : ""}${figure(rest)} more`),
      remarks(selection),
      open.filter(program => !rows.some(row => row.program === program)).map(program => h("p.soft.small.more", programLink(program), " is outside this selection.")));
    fill(this.tally, tally(selection));
    open.map(program => this.details.get(program)).forEach(shown => shown?.element.isConnected && shown.scrollBack());
  });

  /** @type {Selection | undefined} */
  #selection;

  /** @param {Selection} selection */
  draw(selection) {
    if (selection !== this.#selection) [this.#selection, this.most] = [selection, FIRST_ROWS];
    if (this.filter.value !== view.filter) this.filter.value = view.filter;
    this.#drawTable(selection, view.sort, view.open, this.most);
  }
}

export class VariantsSection {
  element = h("section", {id: "variants"});

  draw = remembered((/** @type {Selection} */ selection, /** @type {number} */ most = FIRST_ROWS) => {
    const byProgram = new Map(selection.rows.map(row => [row.program, row]));
    const totals = families.map(({name, variants}) => {
      const rows = [...variants].flatMap(program => byProgram.get(program) ?? []), isTimed = rows.some(row => row.ms != null);
      return {name, variants: rows.length, pct: isTimed ? sum(rows, row => row.pct) : null, ms: isTimed ? sum(rows, row => row.ms) : null};
    }).filter(family => family.variants > 0).sort((a, b) => (b.ms ?? -1) - (a.ms ?? -1));
    const list = (/** @type {string} */ filter) => {
      change({filter});
      document.getElementById("programs")?.scrollIntoView();
      focus(document.getElementById("filter"));
    };
    const rows = totals.slice(0, most).map(({name, variants, pct, ms}) => h("tr.pick", {onclick: () => list(name)},
      h("td", h("button.link", name)), number(figure(variants)), h("td.meter", bar([[(pct ?? 0) / 100, "accent"]])), number(percent(pct)), number(figure(ms))));
    this.element.hidden = rows.length === 0;
    fill(this.element, head("Variants", h("span.soft.small", `programs built from one file ${place(selection)} · click to list them`)),
      table(["File", ">Variants", "", ">Share", ">ms/frame"], rows),
      totals.length > most && h("button.button.more", {onclick: () => this.draw(selection, Infinity)}, `Show ${figure(totals.length - most)} more`));
  });
}
