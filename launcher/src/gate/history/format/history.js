// Many runs in order: a chart for each program, with its steps marked and linked to their diffs.

import {followLinks, idLink} from "gate/format/links.js";
import {focus, h, part} from "ui/dom.js";
import {bytes, count, figure, signed} from "ui/figures.js";
import {dot, header, hideTip, notes, number, section, showTip, table} from "ui/parts.js";
import {FONT, Plot, ink} from "ui/plot.js";
/** @import {Figure} from "ui/figures.js" */
/** @import uPlot from "uplot" */

/** @typedef {{run: number, change_pct: number, cause: string, diff: number | null}} Step */
/**
 * @typedef {{subject: string, program: string, label: string, presence: string, base: Figure, new: Figure, verdict: string,
 *   change: {pct: number, low_pct: number, high_pct: number} | null, remark: string, trend_pct_per_run: Figure, steps: Step[],
 *   edited_at: number[], diff: number | null, ms: (number | null)[], even_ms: (number | null)[]}} Trend
 */
/** @typedef {{label: string, base_run: number, run: number, base_program: string, program: string, diff: string}} Diff */

/**
 * As in result.rs.
 * @type {{outcome: string, summary: string[], threshold_pct: number, confidence_pct: number, rows: Trend[], diffs: Diff[], notes: string[],
 *   memory: {label: string, base: number, new: number, verdict: string, remark: string, since: number | null}[],
 *   runs: {name: string, tags: Record<string, string>}[], left_out: {path: string, cause: string}[]}}
 */
const history = part("data");
const {runs} = history;

/** @type {Record<string, [tone: string, title: string]>} */
const LOOKS = {regression: ["bad", "Failed"], unclear: ["warn", "Unclear"], pass: ["good", "Passed"], improvement: ["good", ""]};
const toneOf = (/** @type {string} */ verdict) => LOOKS[verdict]?.[0] ?? "soft";
const stepTone = (/** @type {Step} */ step) => step.change_pct > 0 ? "bad" : "good";
const nameOf = (/** @type {Trend} */ row) => row.label || row.program;
/** A diff is known by its two programs and its run, which stay as runs come and go. */
const diffId = (/** @type {Diff} */ diff) => `diff-${diff.base_program}-${diff.program}-${encodeURIComponent(runs[diff.run].name)}`;
const diffLink = (/** @type {number} */ index) => `#${diffId(history.diffs[index])}`;
const FIRST_CHARTS = 40;
/** A chart spans at least this part of its lowest value, so that noise looks flat. */
const LEAST_RANGE = 0.2;
/** An axis has room for the start of a run's name, or for its end where most names start alike. */
const startsDiffer = new Set(runs.map(run => run.name.slice(0, 10))).size > runs.length / 2;
const tickOf = (/** @type {string} */ name) => name.length <= 11 ? name : startsDiffer ? name.slice(0, 10) : `…${name.slice(-10)}`;

/**
 * A line at each step, with its size, and a notch at each edit.
 * @param {uPlot} chart
 * @param {Trend} row
 */
function drawMarks(chart, row) {
  const {ctx, bbox: {top, height, left, width}} = chart, at = (/** @type {number} */ run) => chart.valToPos(run, "x", true);
  ctx.save();
  ctx.fillStyle = ink("soft");
  for (const run of row.edited_at) ctx.fillRect(at(run) - devicePixelRatio, top + height - 5 * devicePixelRatio, 2 * devicePixelRatio, 5 * devicePixelRatio);
  ctx.font = FONT.replace(/^\d+/, size => String(+size * devicePixelRatio));
  ctx.textBaseline = "top";
  ctx.textAlign = "left";
  let free = 0;
  for (const step of row.steps) {
    const text = ` ${signed(step.change_pct)} `, length = ctx.measureText(text).width, x = at(step.run);
    const start = x - length < left ? Math.min(x, left + width - length) : x - length;
    ctx.fillStyle = ink(stepTone(step));
    ctx.fillRect(x - devicePixelRatio / 2, top, devicePixelRatio, height);
    if (start < free) continue;
    ctx.fillText(text, start, top);
    free = start + length;
  }
  ctx.restore();
}

/** @param {Trend} row */
function chart(row) {
  const isMachine = row.subject === "drift", unit = isMachine ? "×" : " ms";
  /** The run that is pointed at. */
  let run = runs.length - 1;
  const stepThere = () => row.steps.find(step => step.run === run);
  const plot = new Plot(150, {
    cursor: {drag: {x: false, y: false}, y: false},
    scales: {x: {time: false}, y: {range: (_, low, high) => {
      const margin = Math.max(0.1 * (high - low), (LEAST_RANGE * low - (high - low)) / 2);
      return [Math.max(0, low - margin), high + 1.5 * margin];
    }}},
    padding: [4, 28, 0, 0],
    axes: [{size: 26, space: 90, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500], values: (_, ticks) => ticks.map(run => runs[run] ? tickOf(runs[run].name) : "")},
      {size: 48, values: (_, ticks) => ticks.map(figure)}],
    hooks: {draw: [chart => drawMarks(chart, row)]},
  });
  const line = (/** @type {string} */ colour, /** @type {number} */ width) =>
    ({stroke: () => ink(colour), width, points: {show: runs.length <= 60, size: 2 + 2 * width, fill: () => ink(colour)}});
  plot.show(isMachine ? [line("accent", 2)] : [line("rest", 1), line("accent", 2)],
    isMachine ? [runs.map((_, run) => run), row.ms] : [runs.map((_, run) => run), row.ms, row.even_ms]);
  const reading = h(".soft.small", {"aria-live": "polite"});
  const describe = (/** @type {number} */ at, /** @type {{clientX: number, clientY: number}} */ place) => {
    run = Math.max(0, Math.min(runs.length - 1, Math.round(at)));
    const step = stepThere(), value = row.ms[run] == null ? "No time" : `${figure(row.ms[run])}${unit} as measured`;
    plot.element.style.cursor = step?.diff != null ? "pointer" : "";
    reading.textContent = `${runs[run].name}: ${value}`;
    showTip(place, h("b", runs[run].name), Object.entries(runs[run].tags).map(([key, value]) => h(".soft", `${key}: ${value}`)), h("", value),
      row.even_ms[run] != null && h("", `${figure(row.even_ms[run])}${unit} without the drift`),
      step ? h(`.${stepTone(step)}`, `A step of ${signed(step.change_pct)}`, step.diff != null && "; click for its diff") : row.edited_at.includes(run) && h("", "Edited"));
  };
  // The chart's own cursor lags behind the pointer.
  const point = (/** @type {PointerEvent} */ event) =>
    plot.chart && describe(plot.chart.posToVal(event.clientX - plot.chart.over.getBoundingClientRect().left, "x"), event);
  const follow = () => {
    const diff = stepThere()?.diff;
    if (diff != null) location.hash = diffLink(diff);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const to = {ArrowLeft: run - 1, ArrowRight: run + 1, Home: 0, End: runs.length - 1}[event.key], {chart} = plot;
    if (event.key === "Enter") follow();
    if (to == null || !chart) return;
    event.preventDefault();
    const box = chart.over.getBoundingClientRect();
    describe(to, {clientX: box.left + chart.valToPos(to, "x"), clientY: box.top});
    chart.setCursor({left: chart.valToPos(run, "x"), top: 0});
  };
  const onpointerleave = (/** @type {PointerEvent} */ event) => event.pointerType === "touch" || hideTip();
  return [h("", {role: "img", tabindex: 0, "aria-label": `${nameOf(row)} in each run; the arrow keys read them`,
    onpointermove: point, onpointerdown: point, onpointerleave, onblur: hideTip, onclick: follow, onkeydown}, plot.element), reading];
}

/** @param {Step} step */
function stepLink(step) {
  const text = `${signed(step.change_pct)} at ${runs[step.run].name}`;
  return step.diff == null
    ? h(`span.step.${stepTone(step)}`, text, step.cause === "calls" && ", with other calls")
    : h("span.step", h("a", {href: diffLink(step.diff)}, `${text}: see the diff`));
}

/** @param {Trend} row */
function card(row) {
  const {change} = row, tone = toneOf(row.verdict);
  const measured = row.base && row.new != null ? row.new / row.base : null, drift = measured && change && measured / (1 + change.pct / 100);
  const facts = [
    row.new != null && `${row.base == null ? "" : `${figure(row.base)} → `}${figure(row.new)} ms`,
    drift && `${signed(100 * (measured - 1))} as measured, with a drift of ${signed(100 * (drift - 1))}`,
    row.trend_pct_per_run != null && row.steps.length === 0 && `${row.trend_pct_per_run.toFixed(2).replace(/^-(0\.00)?/, (_, zero) => zero ?? "−")}% a run`,
    change && `interval ${signed(change.low_pct)} to ${signed(change.high_pct)}`,
    row.subject === "program" && row.presence !== "both" && row.presence, row.remark.replace(/(, )?with a drift of .*/, "")];
  return h(".card.trend", {id: row.program || row.subject},
    h(".head", h("h2.grow", nameOf(row), " ", row.program.startsWith("p-") && idLink(row.program)), change && h(`b.${tone}`, signed(change.pct)),
      h(`span.tag.${tone}`, row.subject === "drift" && row.verdict === "ok" ? "drift" : row.verdict)),
    h("p.soft.small", facts.filter(Boolean).join(" · ")), chart(row),
    h(".tools.small", row.steps.map(stepLink),
      row.diff != null && !row.steps.some(step => step.diff === row.diff) && h("a", {href: diffLink(row.diff)}, "All its edits since the start")));
}

function charts() {
  const rank = (/** @type {Trend} */ row) => ({regression: 0, unclear: 1}[row.verdict] ?? 2) - (row.subject === "program" ? 0 : 0.5);
  const waiting = history.rows.toSorted((a, b) => rank(a) - rank(b));
  const grid = h(".cards", {style: "grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr))"});
  const more = h("button.button", {id: "more", style: "margin-bottom:14px", onclick: () => focus(add()[0])});
  const add = (most = FIRST_CHARTS) => {
    const cards = waiting.splice(0, most).map(card);
    grid.append(...cards);
    more.textContent = `Show more charts (${figure(waiting.length)} left)`;
    more.hidden = waiting.length === 0;
    return cards;
  };
  add();
  followLinks(history.rows.map(row => row.program), () => add(Infinity));
  return [grid, more];
}

/** @param {Diff} edit */
function diffSection(edit) {
  const {label, base_run, run, base_program, program, diff} = edit;
  const kinds = /** @type {const} */ ([["@@", ".soft"], ["--- ", ".soft"], ["+++ ", ".soft"], ["+", ".good"], ["-", ".bad"]]);
  const lines = diff.trimEnd().split(/\r?\n/).map(text => h(kinds.find(([start]) => text.startsWith(start))?.[1] ?? "", text));
  return section(diffId(edit), `${label}, from ${runs[base_run].name} to ${runs[run].name}`,
    h("span.soft.small", `${base_program} became ${program}`), h(".code.diff", lines));
}

const leftOut = history.left_out.map(({path, cause}) => h("tr", h("td", h("code", path)), h("td.wide", cause)));
const steps = history.rows.filter(row => row.subject === "program").flatMap(row => row.steps.map(step => ({row, step})))
  .toSorted((a, b) => b.step.run - a.step.run).slice(0, 50)
  .map(({row, step}) => h("tr", h("td", nameOf(row)), h("td.wide", runs[step.run].name), number(h(`b.${stepTone(step)}`, signed(step.change_pct))),
    h("td", step.diff == null ? step.cause : h("a", {href: diffLink(step.diff)}, "see the diff"))));
const memory = history.memory.map(row => h("tr", h("td", row.label), [row.base, row.new].map(bytes).map(number),
  h("td", h(`span.tag.${toneOf(row.verdict)}`, row.verdict)), h("td.wide", row.since != null && `since ${runs[row.since].name}, `, row.remark)));
document.body.append(h("main",
  header("GPU performance history", `${count(runs.length, "run")}, from ${runs[0].name} to ${runs[runs.length - 1].name}`),
  h("section", {id: "verdict"}, h(`h2.big.${toneOf(history.outcome)}`, LOOKS[history.outcome][1]), history.summary.map(text => h("p", text))),
  notes(history.notes),
  h(".legend", {style: "margin-bottom:10px"}, h("span", dot("accent"), "ms a frame, without the machine's drift"), h("span", dot("rest"), "as measured"),
    h("span", "an upright line is a step, and a notch is an edit"), h("span", `threshold ${history.threshold_pct}% · confidence ${history.confidence_pct}%`)),
  charts(),
  memory.length > 0 && section("memory", "GPU memory", null, table(["Figure", ">Start", ">Latest", "Verdict", ""], memory)),
  steps.length > 0 && section("steps", "The latest steps", null, table(["Program", "Run", ">Change", "Cause"], steps)),
  leftOut.length > 0 && section("left-out", "Runs that were left out", null, table(["Run", "Why"], leftOut)),
  history.diffs.map(diffSection)));
