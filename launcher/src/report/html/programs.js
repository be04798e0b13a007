// The ranked table of programs, and each one's figures and source.

const FIRST_ROWS = 15, MORE_ROWS = 200, WIDE_ERROR = 10;

data.programs.forEach((program, rank) => {
  program.rank = rank;
  program.stages = program.stages.map(([name, [ms, active, stall, invocations, error, each, overdraw], source]) =>
    ({name, ms, active, stall, invocations, error, each, overdraw, source}));
});

/** A figure, with its interval if that is wider than `least` percent. */
const estimate = (value, error, least) => h("td.number", figure(value), error > least && h("span.soft.small", ` ±${Math.ceil(error)}%`));
const stageName = stage => stage.name.replace("_", " ");

/** `whole` is the time that fills the bar. */
const stageParts = (stages, whole) => stages.filter(stage => stage.ms > 0).flatMap(stage => stage.stall == null
  ? [[stage.ms / whole, stage.name]]
  : [[stage.active / whole, stage.name], [stage.stall / whole, stage.name, true]]);
const stageBar = program => bar(stageParts(program.stages, sum(program.stages, stage => stage.ms)));
const hasStageTimes = program => program.stages.some(stage => stage.ms > 0);

/** Such as "fragment 88%". */
function leadingStage(program) {
  const stage = program.stages.reduce((a, b) => b.ms > a.ms ? b : a), whole = sum(program.stages, stage => stage.ms);
  const stalled = stage.stall == null ? "" : `, ${Math.round(100 * stage.stall / stage.ms)}% stalled`;
  return `${stageName(stage)} ${Math.round(100 * stage.ms / whole)}%${stalled}`;
}

function detail(program) {
  const longest = highest(program.stages, stage => stage.ms);
  const stages = program.stages.map(stage => h("tr",
    h("td", dot(stage.name), stageName(stage)), h("td", {style: "width:24%"}, stage.ms > 0 && bar(stageParts([stage], longest))),
    [stage.ms, stage.active, stage.stall].map(figure).map(number), estimate(stage.invocations, stage.error, 0),
    [stage.each, stage.overdraw].map(figure).map(number), h("td.soft", stage.source)));
  const counters = program.counters.map(([group, name, value, unit, coverage]) => h("tr",
    h("td.soft", group), h("td", name), number(figure(value)), h("td.soft", unit), number(percent(coverage))));
  const passes = program.passes.map(([path, ms, calls]) => h("tr", h("td", path), [ms, calls].map(figure).map(number)));
  const times = {mean: program.ms, p50: program.p50, p95: program.p95, max: program.max, once: program.once, compile: program.compile};
  const facts = [program.id, program.kind, program.clock && `timed by ${program.clock}`,
    program.origin === "derived" && "label derived from its source", program.key !== program.id && program.key && `key ${program.key}`];
  return h("tr.detail", h("td", {colspan: 7},
    h(".stats", Object.entries(times).map(([name, ms]) => ms != null && stat(name, figure(ms), "ms"))),
    h("p.soft.small", facts.filter(Boolean).join(" · ")),
    program.paths && h("p.small.paths", h("span.soft", "Built from "), h("code", program.paths)),
    stages.length > 0 && table(["Stage", "", ">ms/frame", ">Active", ">Stall", ">Invocations/frame", ">ns each", ">Overdraw", "Source"], stages),
    passes.length > 0 && table(["Scope", ">ms/frame", ">Calls/frame"], passes),
    counters.length > 0 && table(["Group", "Counter", ">Value", "Unit", ">Coverage"], counters),
    h(".sources", program.files.map(source))));
}

class Ranking {
  static COLUMNS = [["label", "Program"], ["pct", "Share of GPU time", 200], ["ms", "ms/frame", 130], ["p95", "p95 ms", 90],
    ["max", "Max ms", 90], ["calls", "Calls", 80], [null, "Stages", 220]];

  constructor() {
    Object.assign(this, {key: "pct", descending: true, rows: FIRST_ROWS, opened: new Set()});
    this.filter = h("input", {type: "search", placeholder: "Filter", "aria-label": "Filter programs", oninput: () => this.draw()});
    this.element = h("");
    this.draw();
  }

  sort(key) {
    [this.key, this.descending] = [key, this.key === key ? !this.descending : key !== "label"];
    this.draw();
    this.element.querySelector("[aria-sort] button").focus();
  }

  toggle(program, row) {
    if (this.opened.delete(program)) row.nextSibling.remove();
    else { this.opened.add(program); row.after(detail(program)); }
    row.classList.toggle("open");
    row.querySelector("button").setAttribute("aria-expanded", this.opened.has(program));
  }

  reveal(program) {
    const isFar = program.rank >= MORE_ROWS;
    this.filter.value = isFar ? program.id : "";
    Object.assign(this, {key: "pct", descending: true, rows: Math.max(this.rows, isFar ? 0 : program.rank + 1)});
    this.opened.add(program);
    this.draw();
    document.getElementById(program.id).scrollIntoView({behavior: "smooth"});
  }

  only(text) {
    this.filter.value = text;
    this.draw();
    this.filter.scrollIntoView({behavior: "smooth"});
  }

  /** What is not known comes last either way. */
  ordered() {
    const {key} = this, sign = this.descending ? -1 : 1, words = this.filter.value.toLowerCase();
    const compare = key === "label" ? new Intl.Collator("en", {numeric: true}).compare : (a, b) => a - b;
    const family = data.families.find(([name]) => name.toLowerCase() === words), variants = family && new Set(family[3]);
    return data.programs.filter(program => variants?.has(program.id) ?? `${program.label} ${program.id} ${program.paths}`.toLowerCase().includes(words))
      .sort((a, b) => (a[key] == null) - (b[key] == null) || sign * compare(a[key], b[key]));
  }

  row(program) {
    const isOpen = this.opened.has(program), colour = colourOf(program.rank);
    const row = h(isOpen ? "tr.pick.open" : "tr.pick", {id: program.id, onclick: () => this.toggle(program, row)},
      h("td", h("button.name", {"aria-expanded": isOpen, title: program.label}, dot(colour), h("span.clip.label", program.label),
        program.origin !== "builtin" && h("span.mono.soft", program.id.slice(0, 8)))),
      h("td", h(".name", bar([[program.pct / data.programs[0].pct || 0, colour]]), h("b.number", {style: "flex:0 0 50px"}, percent(program.pct)))),
      estimate(program.ms, program.error, WIDE_ERROR), [program.p95, program.max, program.calls].map(figure).map(number),
      h("td", hasStageTimes(program) && h(".name", {title: leadingStage(program)}, stageBar(program),
        h("span.soft.small.clip", {style: "flex:0 0 96px"}, leadingStage(program).split(",")[0]))));
    return [row, isOpen && detail(program)];
  }

  draw() {
    const programs = this.ordered(), rest = programs.length - this.rows;
    const title = ([key, text, width], index) => h(index >= 2 && key ? "th.number" : "th",
      {style: width && `width:${width}px`, "aria-sort": key === this.key ? (this.descending ? "descending" : "ascending") : null},
      key ? h("button", {id: `sort-${key}`, onclick: () => this.sort(key)}, text) : text);
    const more = () => { this.rows += MORE_ROWS; this.draw(); };
    this.element.replaceChildren(h("",
      h(".scroll", h("table.ranked", h("thead", h("tr", Ranking.COLUMNS.map(title))),
        h("tbody", programs.slice(0, this.rows).map(program => this.row(program))))),
      data.narrowing_advice && h("p.soft.small", data.narrowing_advice),
      programs.length === 0 && h("p.soft.more", "No program matches."),
      rest > 0 && h("button.button.more", {onclick: more}, `Show ${rest > MORE_ROWS ? `${MORE_ROWS} of ` : ""}${figure(rest)} more`)));
  }
}

function stageLegend() {
  const stages = data.programs.flatMap(program => program.stages).filter(stage => stage.ms > 0);
  return h(".legend", [...new Set(stages.map(stage => stage.name))].map(name => h("span", dot(name), stageName({name}))),
    stages.some(stage => stage.stall != null) && h("span", h("span.dot.stall", {style: "background:var(--soft)"}), "stalled"));
}
