// What `fips optimize` found: each fix with its patch and its pictures.

import {h, part} from "ui/dom.js";
import {count, figure, signed} from "ui/figures.js";
import {section, withCode} from "ui/parts.js";
import {programLink} from "report/html/links.js";
import {programs} from "report/html/model.js";
/** @import {Figure} from "ui/figures.js" */

/**
 * @typedef {{number: number, program: string, words: string, kind: string, note: string, patch: string, change: string, sight: string | null,
 *   frame: Figure, flip: Figure, difference: Figure, frames: Figure, diff: string | null, pictures: string[] | null}} Fix
 */

const SIDES = ["Before", "After", "Difference, by FLIP"];

/** @param {string} id */
function linkTo(id) {
  const program = programs.find(program => program.id === id);
  return program ? programLink(program) : id;
}

/** @param {string} line */
const diffLine = line => h(/^\+(?!\+\+ )/.test(line) ? "ins" : /^-(?!-- )/.test(line) ? "del" : "span", line || " ");

/** @param {Fix} fix */
function card(fix) {
  const facts = [fix.note, fix.frame != null && `${signed(fix.frame)} of the frame, by estimate`, fix.sight,
    fix.frames != null && `largest difference ${figure(fix.difference)}% over ${count(fix.frames, "frame")}`,
    fix.pictures && `mean FLIP ${figure(fix.flip)} in the worst, which is shown`];
  return h(".explained.fix",
    h("p.long", h("b", `${fix.number}. `), linkTo(fix.program), " ", h("b", fix.change), " ",
      h(fix.kind === "exact" ? "span.tag.soft" : "span.tag.warn", fix.kind), ` ${fix.words}`),
    h("p.soft.small.long", facts.filter(Boolean).join(" · ")),
    fix.pictures && h(".sides", fix.pictures.map((png, side) =>
      h("figure", h("img", {src: `data:image/png;base64,${png}`, alt: `${SIDES[side]}, for fix ${fix.number}`}), h("figcaption.soft.small", SIDES[side])))),
    fix.diff && h("details", h("summary", fix.patch), h(".diff.mono", fix.diff.trimEnd().split("\n").map(diffLine))));
}

export function fixes() {
  /** @type {{fixes: Fix[], rest: [id: string, text: string][], conclusions: string[]} | null} */
  const found = part("fixes");
  return found && section("fixes", "What to change", h("span.soft.small", "from fips optimize · in brackets are 95% intervals"),
    found.conclusions.map(line => h("p.long", withCode(line))),
    found.fixes.map(card),
    found.rest.map(([id, text]) => h("p.soft.small.long", linkTo(id), `: ${text}`)));
}
