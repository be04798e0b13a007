// What to fix first, or why the run has nothing to show.

import {fill, h} from "ui/dom.js";
import {figure, percent, sentence} from "ui/figures.js";
import {bar, withCode} from "ui/parts.js";
import {view} from "report/html/address.js";
import {leadingStage} from "report/html/detail.js";
import {limitText} from "report/html/explained.js";
import {causeText, idTag, showFrame, showPhase, showProgram} from "report/html/links.js";
import {data, explanationOf, hang, playPhases, programsCalled, run, worstPhase} from "report/html/model.js";
import {colourOf, narrow, place, remembered} from "report/html/narrow.js";
/** @import {Content} from "ui/dom.js" */
/** @import {Selection} from "report/html/narrow.js" */

const {findings} = run;

/** @type {(kicker: string, title: string, text: Content, foot?: Content, action?: {id: string, onclick: () => void}) => HTMLElement} */
const card = (kicker, title, text, foot, action) => h(action ? "button.card" : ".card", action,
  h("span.kicker", kicker), h(title.length > 26 ? "span.big.long" : "span.big", title), h("span.soft", text), foot);

function hangCard() {
  if (!hang) return null;
  const [program] = hang.program ? programsCalled(hang.program) : [];
  const text = [`Frame ${hang.frame} had not come by the end. `, program ? ["In flight was ", program.label, idTag(program), "."] : "No work was in flight."];
  return card("The game hung", `No frame for ${figure(hang.ms / 1000)} s`, text, bar([[1, "bad"]]), program && {id: "hang", onclick: () => showProgram(program)});
}

/**
 * The phase that the cards speak of: the one that a stretch lies in, or with no stretch the slowest.
 * @param {Selection} selection
 */
function leadOf({frames}) {
  const own = frames && playPhases.filter(({first, last}) => first <= frames[1] && last >= frames[0]);
  return !worstPhase ? undefined : !own ? worstPhase : own.length === 1 ? own[0] : undefined;
}

/** @param {Selection} selection */
function boundCard(selection) {
  const phase = leadOf(selection), {headline, reason, busyPct} = phase ?? {headline: data.headline, reason: findings.reason, busyPct: findings.gpu_busy_pct};
  const kicker = !phase ? selection.stretch ? "What sets the whole run's pace" : "What sets the pace"
    : `${selection.stretch ? "Phase" : "The slowest is phase"} ${phase.number}, at ${figure(phase.frameMs && 1000 / phase.frameMs)} fps`;
  const action = phase && !selection.stretch ? {id: "lead", onclick: () => showPhase(phase)} : undefined;
  if (!reason) return card(kicker, "Not known", "Too few frames were timed to say.", null, action);
  return card(kicker, headline, reason, busyPct != null && bar([[Math.min(1, busyPct / 100), "good"]]), action);
}

/** @param {Selection} chosen */
function programCard(chosen) {
  const phase = leadOf(chosen), selection = phase && !chosen.stretch ? narrow({...view, frames: [phase.first, phase.last]}) : chosen;
  const [row] = selection.unfiltered, where = place(selection);
  if (row?.pct == null) return null;
  const {program} = row, stage = !where && leadingStage(program), about = selection.stretch && row.isPart ? "about " : "";
  const explanation = explanationOf(program), [hotspot] = explanation?.hotspots ?? [];
  const why = explanation?.limit ? ` It is ${limitText(explanation)}${hotspot ? `, and ${hotspot.name} takes ${hotspot.saved[0].toFixed(0)}% of its time` : ""}.`
    : stage ? ` Its slowest stage: ${stage}.` : "";
  const text = `${percent(row.pct)} of GPU time${where && ` ${where}`}, or ${about}${figure(row.ms)} ms a frame.${why}`;
  return card((phase ?? findings).bound === "gpu" && !chosen.stretch && !chosen.scope ? "Fix this first" : "Most GPU time", program.label, text,
    bar([[row.pct / 100, colourOf(chosen, program)]]), {id: "slowest", onclick: () => showProgram(program)});
}

/** @param {Selection} selection */
function hitchCard(selection) {
  const {stretch} = selection, hitches = selection.hitches.filter(hitch => !hitch.isIdle), [worst] = hitches, here = stretch ? " in this stretch" : "";
  if (!worst) return run.fps != null && !hang && card(`Hitches${here}`, "None found", "No frame of play took much longer than those around it.");
  const [cause] = worst.causes, all = stretch ? hitches.length : findings.hitches;
  const text = cause ? [causeText({...cause, before: cause.before && sentence(cause.before).slice(0, -1)}, program => [program.label, idTag(program)]), "."] : "The data shows no cause.";
  return card(`${all === 1 ? "The only hitch" : `Worst of ${figure(all)} hitches`}${here}`, `${figure(worst.ms)} ms at frame ${worst.frame}`, text,
    bar([[worst.usual / worst.ms, "accent"], [1 - worst.usual / worst.ms, "bad"]]), {id: "worst", onclick: () => showFrame(worst.frame)});
}

export class FindingsSection {
  element = h(".cards", {id: "findings"});
  draw = remembered((/** @type {Selection} */ selection) => fill(this.element, hangCard(), boundCard(selection), programCard(selection), hitchCard(selection)));
}

/**
 * A warning is a cause and then, after a semicolon, the next step.
 * @param {string} warning
 */
function advice(warning) {
  const [, kind, cause, step] = /^(no frames: |possible cause: )?(.*?)(?:; (.*))?$/s.exec(warning) ?? [];
  return {isGuess: kind === "possible cause: ", cause: sentence(cause), step: step && sentence(step)};
}

/** For a run with no times, in place of the cards and the warnings. */
export function nothingMeasured() {
  const all = run.warnings.map(advice), [guesses, known] = [true, false].map(isGuess => all.filter(each => each.isGuess === isGuess));
  const isRunning = run.exit == null;
  if (isRunning) known.unshift(advice("the program was still running when this page was written; reload it in a few seconds"));
  if (known.length === 0) known.push(advice("no call had a time when the program ended; run it for longer, or try `fips doctor`"));
  return h("section.empty", {id: "nothing"},
    h("h2.big", `${run.frames > 0 ? "No GPU time was measured" : "No frames were measured"}${isRunning ? " yet" : ""}`),
    known.map(({cause, step}) => [h("h3", "Cause"), h("p", withCode(cause)), step && [h("h3", "Next step"), h("p", withCode(step))]]),
    guesses.length > 0 && [h("h3", "Possible causes, each with its next step"), h("ul", guesses.map(({cause, step}) => h("li", h("b", withCode(cause)), " ", step && withCode(step))))]);
}
