// What to fix first, or why the run has nothing to show.

import {fill, h} from "ui/dom.js";
import {figure, percent, sentence} from "ui/figures.js";
import {bar} from "ui/parts.js";
import {leadingStage} from "report/html/detail.js";
import {limitText} from "report/html/explained.js";
import {causeText, idTag, showFrame, showProgram} from "report/html/links.js";
import {data, explanationOf, run} from "report/html/model.js";
import {colourOf, place, remembered} from "report/html/narrow.js";
/** @import {Content} from "ui/dom.js" */
/** @import {Selection} from "report/html/narrow.js" */

const {findings} = run;

/** @type {(kicker: string, title: string, text: Content, foot?: Content, action?: {id: string, onclick: () => void}) => HTMLElement} */
const card = (kicker, title, text, foot, action) => h(action ? "button.card" : ".card", action,
  h("span.kicker", kicker), h(title.length > 26 ? "span.big.long" : "span.big", title), h("span.soft", text), foot);

/** @param {Selection} selection */
function boundCard({stretch}) {
  const kicker = stretch ? "What sets the whole run's pace" : "What sets the pace";
  if (!findings.reason) return card(kicker, "Not known", "Too few frames were timed to say.");
  return card(kicker, data.headline, findings.reason, bar([[findings.gpu_busy_pct / 100, "good"]]));
}

/** @param {Selection} selection */
function programCard(selection) {
  const [row] = selection.unfiltered, where = place(selection);
  if (row?.pct == null) return null;
  const {program} = row, stage = !where && leadingStage(program), about = selection.stretch && row.isPart ? "about " : "";
  const explanation = explanationOf(program), [hotspot] = explanation?.hotspots ?? [];
  const why = explanation?.limit ? ` It is ${limitText(explanation)}${hotspot ? `, and ${hotspot.name} takes ${hotspot.saved[0].toFixed(0)}% of its time` : ""}.`
    : stage ? ` Its slowest stage: ${stage}.` : "";
  const text = `${percent(row.pct)} of GPU time${where && ` ${where}`}, or ${about}${figure(row.ms)} ms a frame.${why}`;
  return card(findings.bound === "gpu" && !where ? "Fix this first" : "Most GPU time", program.label, text,
    bar([[row.pct / 100, colourOf(selection, program)]]), {id: "slowest", onclick: () => showProgram(program)});
}

/** @param {Selection} selection */
function hitchCard({hitches, stretch}) {
  const [worst] = hitches, here = stretch ? " in this stretch" : "";
  if (!worst) return run.frames > 2 && card(`Hitches${here}`, "None found", "No frame of play took much longer than those around it.");
  const [cause] = worst.causes ?? [], all = stretch ? hitches.length : findings.hitches;
  const text = !cause ? worst.causes && "The data shows no cause."
    : cause.kind === "spike" ? [causeText(cause, program => [program.label, idTag(program)]), "."] : sentence(cause.text);
  return card(`${all === 1 ? "The only hitch" : `Worst of ${figure(all)} hitches`}${here}`, `${figure(worst.ms)} ms at frame ${worst.frame}`, text,
    bar([[worst.usual / worst.ms, "accent"], [1 - worst.usual / worst.ms, "bad"]]), {id: "worst", onclick: () => showFrame(worst.frame)});
}

export class FindingsSection {
  element = h(".cards", {id: "findings"});
  draw = remembered((/** @type {Selection} */ selection) => fill(this.element, boundCard(selection), programCard(selection), hitchCard(selection)));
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
    known.map(({cause, step}) => [h("h3", "Cause"), h("p", cause), step && [h("h3", "Next step"), h("p", step)]]),
    guesses.length > 0 && [h("h3", "Possible causes, each with its next step"), h("ul", guesses.map(({cause, step}) => h("li", h("b", cause), " ", step)))]);
}
