// Two runs side by side.

import {fill, focus, h, part} from "ui/dom.js";
import {bytes, count, figure, highest, signed} from "ui/figures.js";
import {followLinks, idLink} from "gate/format/links.js";
import {bar, header, notes, number, section, table} from "ui/parts.js";
/** @import {Figure} from "ui/figures.js" */

/** @typedef {{pct: number, low_pct: number, high_pct: Figure}} Interval */
/**
 * @typedef {{subject: string, program: string, label: string, stage: string | null, presence: string, figure: string,
 *   base: Figure, new: Figure, change: Interval | null, verdict: string, remark: string, part?: {base_mean: number, new_mean: number}}} Row
 */
/** @typedef {{path: string, runs: number, frames: Figure, renderers: string[], tags: Record<string, string>}} Input */
/** @typedef {{label: string, base_program: string, program: string, matched_by: string, diff: string}} Edit */
/** @typedef {{target: string, program: string, label: string, figure: string, limit: number, value: number, exceeded: boolean}} Limit */

/**
 * As in result.rs.
 * @type {{outcome: string, summary: string[], metric: string, threshold_pct: number, confidence_pct: number, warm_up_pct: Figure,
 *   base: Input | null, new: Input, rows: Row[], edits: Edit[], budgets: Limit[], notes: string[],
 *   wall?: {label: string, base: Figure, new: Figure, measured_pct: Figure, grew: boolean}[]}}
 */
const data = part("data");

/** @type {Record<string, string>} */
const TONES = {regression: "bad", unclear: "warn", improvement: "good", pass: "good", ok: "soft", unknown: "soft"};
/** @type {Record<string, string>} */
const OUTCOMES = {pass: "Passed", unclear: "Unclear", regression: "Failed"};
/** @type {Record<string, string>} */
const UNITS = {gpu_ms_per_frame: "", calls_per_frame: " calls", invocations_per_frame: " invocations", hitches: ": hitches in a run", hitch_ms: ": what a hitch adds",
  peak_memory_bytes: "", memory_growth_bytes_per_frame: "", upload_bytes_per_frame: ""};
/** @type {Record<string, number>} */
const URGENCY = {bad: 1, warn: 2};
const FIRST_ROWS = 200;
const frame = data.rows.find(row => row.subject === "frame" && row.figure === "gpu_ms_per_frame");
const edited = new Set(data.edits.map(edit => edit.program));
const hasDrift = data.metric === "time" && data.rows.some(row => row.subject === "drift" && row.change);
/** If the frame's row is of a part of the run, the cards still describe all of it. */
const [baseMs, newMs] = frame?.part ? [frame.part.base_mean, frame.part.new_mean] : [frame?.base, frame?.new];

/**
 * Four digits, so that a change of a tenth of a percent can be seen in them.
 * @param {Figure} value
 */
const fine = value => value == null || value >= 1000 || Number.isInteger(value) ? figure(value) : value < 1e-6 ? "<0.000001" : value.toPrecision(4);

/** @type {(name: string, input: Input, ms: Figure, colour: string) => HTMLElement} */
function side(name, input, ms, colour) {
  const facts = [...Object.entries(input.tags).map(([key, value]) => `${key}: ${value}`), count(input.runs, "run"), input.frames != null && count(input.frames, "frame"), ...input.renderers];
  const when = `${frame?.part || frame?.remark.includes("mean") ? "a mean" : "an undisturbed"} frame${data.warm_up_pct ? " after the warm-up" : ""}`;
  return h(".card", h(".kicker", name), ms != null && h(".big", `${fine(ms)} ms`, h("span.soft.small", ` of GPU time in ${when}`)),
    h("code", input.path), h("p.soft.small", facts.filter(Boolean).join(" · ")),
    ms != null && bar([[ms / Math.max(baseMs ?? 0, newMs ?? 0) || 0, colour]]));
}

/** @type {(change: Interval, tone: string, reach: number) => HTMLElement} On an axis that is the same for every row. */
function range(change, tone, reach) {
  const at = (/** @type {number} */ pct) => 50 + 50 * Math.max(-1, Math.min(1, pct / reach));
  const [low, high] = [change.low_pct, change.high_pct ?? Infinity];
  return h(`.range.${tone}`, h("i", {style: `left:${at(low)}%;width:${at(high) - at(low)}%`}), h("b", {style: `left:${at(change.pct)}%`}),
    low < -reach && h("span.below", "‹"), high > reach && h("span.above", "›"));
}

/** @type {(row: Row) => HTMLElement} */
const measured = row => h("td.number.soft", !!row.base && row.new != null && signed(100 * (row.new / row.base - 1)));

/** @param {Row} row */
function nameCell(row) {
  const isStage = row.subject === "stage", name = isStage ? row.stage : [row.label || row.program, row.stage].filter(Boolean).join(": ");
  const presence = edited.has(row.program) ? h("a.tag", {href: `#edit-${row.program}`}, "edited: see the diff") : h("span.tag.soft", row.presence);
  return h("td", `${name}${UNITS[row.figure] ?? ` ${row.figure}`}`, " ", !isStage && row.program.startsWith("p-") && [idLink(row.program), " "],
    !isStage && row.presence !== "both" && presence, row.remark && h(".soft.small", row.remark));
}

function changes() {
  const reach = Math.min(1000, Math.max(3 * data.threshold_pct, 1, 1.2 * highest(data.rows, row => Math.abs(row.change?.pct ?? 0))));
  const firstRows = new Map(data.rows.filter(row => row.subject === "program").toReversed().map(row => [row.program, row]));
  const line = (/** @type {Row} */ row) => {
    const {change} = row, tone = TONES[row.verdict];
    return h(row.subject === "stage" ? "tr.minor" : "tr", {id: row.program && firstRows.get(row.program) === row ? row.program : null},
      nameCell(row), [row.base, row.new].map(value => number(value != null && (row.subject === "memory" ? bytes : fine)(value))), hasDrift && measured(row),
      h(`td.number.${tone}`, change && h("b", signed(change.pct))),
      h("td.meter", change && range(change, tone, reach)),
      h("td.number.soft.small", change && `${signed(change.low_pct)} to ${signed(change.high_pct ?? Infinity)}`),
      h("td", h(`span.tag.${tone}`, row.subject === "drift" && row.verdict === "ok" ? "drift" : row.verdict)));
  };
  const unit = data.metric === "time" ? " ms" : "", body = h("");
  const titles = ["Per frame", `>Base${unit}`, `>New${unit}`, ...hasDrift ? [">Measured"] : [], ">Change", "", ">Interval", "Verdict"];
  // What failed comes first, after the frame and the drift.
  const ranks = new Map(data.rows.filter(row => row.program && row.subject !== "stage" && TONES[row.verdict] in URGENCY)
    .map(row => [row.program, URGENCY[TONES[row.verdict]]]));
  const rank = (/** @type {Row} */ row) => row.program ? ranks.get(row.program) ?? 3 : 0;
  const rows = data.rows.toSorted((a, b) => rank(a) - rank(b));
  const first = rows.filter((row, index) => index < FIRST_ROWS
    || row.subject !== "stage" && (ranks.has(row.program) || edited.has(row.program)));
  const showAll = () => {
    fill(body, table(titles, rows.map(line)));
    focus(body.querySelectorAll("tbody tr")[FIRST_ROWS]);
  };
  fill(body, table(titles, first.map(line)),
    first.length < rows.length && h("button.button.more", {onclick: showAll}, `Show ${figure(rows.length - first.length)} more`));
  followLinks(rows.map(row => row.program), () => fill(body, table(titles, rows.map(line))));
  const method = [
    hasDrift && "Measured is new against base, and Change is what is left of that without the whole machine's drift. A row with another drift says so.",
    !!data.warm_up_pct && `The first ${data.warm_up_pct}% of each run is left out as warm-up, so these times differ from those in its report; --warm-up changes that.`];
  return section("changes", "Changes", h("span.soft.small", `threshold ${data.threshold_pct}% · confidence ${data.confidence_pct}%`),
    h("p.soft.small.method", method.filter(Boolean).join(" ")), body);
}

function wall() {
  const rows = (data.wall ?? []).map(row => h("tr", h("td", row.label), [row.base, row.new].map(fine).map(number),
    number(row.measured_pct != null && signed(row.measured_pct)), h("td", row.grew ? h("span.tag.warn", "grew, not judged") : h("span.tag.soft", "not judged"))));
  return rows.length > 0 && section("wall", "The whole frame", h("span.soft.small", "means, with any drift still in them"),
    table(["Per frame", ">Base ms", ">New ms", ">Measured", "Verdict"], rows));
}

function budgets() {
  const rows = data.budgets.toSorted((a, b) => +b.exceeded - +a.exceeded).map(limit => h("tr",
    h("td", h("span.soft", `${limit.target} `), limit.label || limit.program), h("td", h("code", limit.figure)),
    number(fine(limit.value)), number(fine(limit.limit)),
    h("td", limit.exceeded ? h("span.tag.bad", "over budget") : h("span.tag.soft", "ok"))));
  return section("budgets", "Budgets", null, table(["Target", "Figure", ">Value", ">Limit", "Verdict"], rows));
}

/** @param {Edit} edit */
function edit({label, base_program, program, matched_by, diff}) {
  const line = (/** @type {string} */ text) => h(/^(@@|--- |\+\+\+ )/.test(text) ? ".soft" : {"+": ".good", "-": ".bad"}[text[0]] ?? "", text);
  return section(`edit-${program}`, `Edited: ${label}`,
    [h("span.soft.small.grow", `${base_program} became ${program} · matched by ${matched_by}`), h("a.small", {href: `#${program}`}, "Its figures")],
    diff ? h(".code.diff", diff.trimEnd().split(/\r?\n/).map(line)) : h("p.soft", "A source was not saved."));
}

document.body.append(h("main",
  header("GPU performance", [data.base?.path, data.new.path].filter(Boolean).join(" → ")),
  h("section", {id: "verdict"}, h(`h2.big.${TONES[data.outcome]}`, OUTCOMES[data.outcome]),
    data.summary.map((text, index) => h(index ? "p.soft" : "p", text))),
  h(".cards", data.base && side("Base", data.base, baseMs, "rest"), side("New", data.new, newMs, "accent")),
  notes(data.notes),
  data.rows.length > 0 && changes(),
  wall(),
  data.budgets.length > 0 && budgets(),
  data.edits.map(edit)));
