// Puts report.html together: what to fix first, then the evidence. Each section is drawn from the one selection.

import {fill, focus, h} from "ui/dom.js";
import {count, figure} from "ui/figures.js";
import {header, hideTip, notes} from "ui/parts.js";
import {change, view} from "report/html/address.js";
import {FramesSection} from "report/html/chart.js";
import {HitchesSection, LoadingSection} from "report/html/events.js";
import {explanations} from "report/html/explained.js";
import {wordsOf} from "report/html/filter.js";
import {FindingsSection, nothingMeasured} from "report/html/findings.js";
import {fixes} from "report/html/fixes.js";
import {ScopesSection} from "report/html/flame.js";
import {scrollToProgram} from "report/html/links.js";
import {MemorySection, memory} from "report/html/memory.js";
import {data, families, hitches, pictureOf, playPhases, programs, run, scopes, slices} from "report/html/model.js";
import {narrow} from "report/html/narrow.js";
import {PhasesSection} from "report/html/phases.js";
import {ProgramsSection, VariantsSection} from "report/html/programs.js";
import {FunctionsSection, stacks} from "report/html/stacks.js";
/** @import {View} from "report/html/address.js" */

const hasTimes = programs.some(program => program.ms != null);
const cards = hasTimes && new FindingsSection();
const sections = [
  slices.length > 0 && new FramesSection(),
  playPhases.length > 1 && new PhasesSection(),
  scopes.some(scope => scope.ms) && new ScopesSection(),
  programs.length > 0 && new ProgramsSection(),
  families.length > 0 && new VariantsSection(),
  hitches.length > 0 && new HitchesSection(),
  stacks.paths.length > 0 && new FunctionsSection(),
  memory != null && new MemorySection(),
  !!run.loading?.frames && new LoadingSection(),
].filter(section => section !== false);
const [faults, chosen] = [h("", {id: "faults"}), h("nav.chosen", {id: "chosen", "aria-label": "What is selected"})];

/** @type {Partial<View>} */
const NOTHING = {frames: null, frame: null, scope: null, filter: ""};

/** @type {(text: string, changes: Partial<View>, owner: string) => HTMLElement} `owner` is the id of what gets the focus next. */
const chip = (text, changes, owner) => h("button.button", {
  "aria-label": `Clear ${text}`,
  onclick() {
    change(changes);
    focus(document.getElementById(owner));
  },
}, text, h("span.soft", " ×"));

function draw() {
  const selection = narrow(view), {frames, scope, filter} = view;
  hideTip();
  [cards, ...sections].forEach(section => section && section.draw(selection));
  fill(faults, notes(view.faults));
  fill(chosen, frames && chip(selection.phase ? `phase ${selection.phase.number}` : `frames ${frames[0]} to ${frames[1]}`, {frames: null}, "chart"),
    scope && chip(scope.path ? `scope ${scope.path}` : scope.name, {scope: null}, "scopes"), filter.trim() && chip(`filter ${filter}`, {filter: ""}, "filter"));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") change(NOTHING);
  if (event.key !== "/") return;
  event.preventDefault();
  document.getElementById("filter")?.focus();
}

/**
 * Unpacks what the first filter and the first stretch will need, in pieces too short to hold up a click.
 * @param {number} from A rank.
 */
function prepare(from) {
  const until = performance.now() + 10;
  let rank = from;
  for (; rank < programs.length && performance.now() < until; rank++) void [wordsOf(programs[rank]), programs[rank].series.nanos];
  if (rank < programs.length) setTimeout(prepare, 0, rank);
}

const drivers = new Set(run.contexts.filter(context => context.calls > 0).map(context => `${context.renderer} · ${context.clock} clock`));
const timed = run.measured_frames === run.frames ? "" : ` (${figure(run.measured_frames)} timed)`;
const date = run.started && new Date(1000 * run.started).toLocaleString(undefined, {dateStyle: "medium", timeStyle: "short"});
const others = run.processes.filter(process => process.calls > 0);
const remarks = [...memory?.findings ?? [], ...data.stalls.filter((_, at) => run.stalls[at].ended || !hasTimes),
  others.length > 1 && `${others.length} processes drew: ${others.slice(0, 8).map(({name, pid}) => `${name} (${pid})`).join(", ")}. \`fips report --process PID\` shows any of them`, ...hasTimes ? run.warnings : [],
  hasTimes && run.exit == null && "the program was still running when this page was written",
  stacks.paths.length === 0 && (stacks.hint ?? false),
  data.counters_left_out > 0 && `${figure(data.counters_left_out)} counter values are only in counters.csv`];
document.body.append(h("main",
  header(data.name, [...drivers, data.is_software && "a software renderer, not a GPU", count(run.frames, "frame") + timed, date].filter(Boolean).join(" · ")),
  faults,
  cards ? cards.element : nothingMeasured(),
  notes(remarks.filter(remark => remark !== false)),
  fixes(),
  explanations(),
  sections.map(section => section.element),
  h("footer", h("code", run.command.join(" ")),
    h("", `fips ${run.fips_version} · beside this page are the CSV files, and timeline.json for Perfetto or speedscope`),
    hasTimes && !programs.some(pictureOf) && run.contexts.some(({api}) => api.startsWith("gl")) && h("", "To see what each program draws, profile with ", h("code", "--pictures"), "."),
    hasTimes && h("", "The address holds what is selected and open, so a link to this file shows the same view.")),
  chosen));

draw();
if (view.faults.length === 0 && view.open.length > 0) scrollToProgram(view.open[view.open.length - 1]);
addEventListener("view", event => {
  draw();
  // A pasted link opened this program.
  if (event instanceof CustomEvent && event.detail) scrollToProgram(event.detail);
  if (view.faults.length > 0) scrollTo(0, 0);
});
addEventListener("keydown", onKey);
setTimeout(prepare, 300, 0);
