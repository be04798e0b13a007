// The scope tree as a flame chart: width is GPU time, and siblings stand in the order in which they start.

import {fill, h} from "ui/dom.js";
import {count, figure, highest, percent, sum} from "ui/figures.js";
import {head, hideTip, number, showTip, table} from "ui/parts.js";
import {change} from "report/html/address.js";
import {showProgram} from "report/html/links.js";
import {NO_SCOPE, programs, scopes} from "report/html/model.js";
import {colourOf, passesOf, place, remembered} from "report/html/narrow.js";
/** @import {Content} from "ui/dom.js" */
/** @import {Program, Scope} from "report/html/model.js" */
/** @import {Selection} from "report/html/narrow.js" */

const ROW_HEIGHT = 29, MAX_ROWS = 500;
/** A bar that is less than this part of the width is only counted. */
const NARROWEST = 0.002;
const hasUnscopedWork = programs.some(program => program.passes.some(pass => pass.scope === NO_SCOPE.index));

/**
 * @typedef {object} Bar
 * @property {string} kind Its tag and classes.
 * @property {string} key
 * @property {string} name
 * @property {number} start
 * @property {number} ms
 * @property {number} row
 * @property {string} colour
 * @property {Content} [more] For its tooltip.
 * @property {boolean} [isPressed]
 * @property {() => void} [onclick]
 */

/** Scopes and programs are estimated apart. If no program ran outside a scope, what is left over is only their error. */
const nameOf = (/** @type {Scope} */ scope) => scope === NO_SCOPE && !hasUnscopedWork ? "error of the estimates" : scope.name;

/**
 * Where each scope begins, in milliseconds of GPU time.
 * @param {Selection} selection
 */
function startsOf({times}) {
  const next = [0];
  return scopes.map(({index, depth}) => {
    const start = next[depth + 1] = next[depth];
    next[depth] += times[index].ms ?? 0;
    return start;
  });
}

/**
 * The programs that run directly in each scope, slowest first.
 * @param {Selection} selection
 */
function programsByScope({unfiltered, stretchRows, times}) {
  const inside = new Set(unfiltered.map(row => row.program));
  const passes = stretchRows.filter(row => inside.has(row.program)).flatMap(row => passesOf(row, times).map(pass => ({...pass, program: row.program})));
  return Map.groupBy(passes.sort((a, b) => b.ms - a.ms), pass => pass.scope);
}

/** @type {(selection: Selection, scope: Scope, start: number, passes: {program: Program, ms: number}[]) => Bar[]} */
function programBars(selection, scope, start, passes) {
  const {ms, self} = selection.times[scope.index], scale = (self ?? 0) / (sum(passes, pass => pass.ms) || 1);
  let next = start + (ms ?? 0) - (self ?? 0);
  return passes.map(({program, ms}) => {
    const bar = {
      kind: selection.found?.programs.has(program) === false ? "button.program.faint" : "button.program", key: `${scope.index} ${program.id}`,
      name: program.label, start: next, ms: ms * scale, row: scope.depth + 2, colour: colourOf(selection, program), onclick: () => showProgram(program),
    };
    next += bar.ms;
    return bar;
  });
}

/** @param {Selection} selection */
function bars(selection) {
  const {scope: focus, times, found, gpu, scoped} = selection, starts = startsOf(selection);
  const isWithin = (/** @type {Scope} */ inner, /** @type {Scope} */ outer) => inner.index >= outer.index && inner.index < outer.end;
  const shown = scopes.filter(scope => times[scope.index].ms && (!focus || isWithin(scope, focus) || isWithin(focus, scope)));
  const byScope = focus ? programsByScope(selection) : null;
  const matching = found && [...new Set(selection.rows.flatMap(row => row.program.passes.map(pass => pass.scope)))];
  /** @type {Bar[]} */
  const all = [{kind: "button.scope", key: "frame", name: "Frame", start: 0, ms: gpu, row: 0, colour: "rest", onclick: () => change({scope: null})}];
  for (const scope of shown) {
    const {ms, self} = times[scope.index], isError = scope === NO_SCOPE && !hasUnscopedWork;
    const isFaint = matching && !matching.some(index => isWithin(scopes[index], scope));
    all.push({
      kind: `${isError ? "span" : "button"}.scope${isFaint ? ".faint" : ""}`, key: `scope ${scope.index}`, name: nameOf(scope),
      start: starts[scope.index], ms: ms ?? 0, row: scope.depth + 1, colour: scope === NO_SCOPE ? "rest" : "accent",
      more: [h("", `self ${figure(self)} ms`), scope.isInferred && h(".soft", "inferred from its render target")],
      isPressed: isError ? undefined : scope === focus,
      onclick: isError ? undefined : () => change({scope: scope === focus ? null : scope}),
    });
    if (focus && isWithin(scope, focus)) all.push(...programBars(selection, scope, starts[scope.index], byScope?.get(scope.index) ?? []));
  }
  return {all, from: focus ? starts[focus.index] : 0, whole: focus && times[focus.index].ms || Math.max(gpu, scoped)};
}

/** @param {Selection} selection */
function flame(selection) {
  const {all, from, whole} = bars(selection), shown = all.filter(bar => bar.ms > NARROWEST * whole);
  const draw = (/** @type {Bar} */ {kind, key, name, start, ms, row, colour, more, isPressed, onclick}) => {
    const left = Math.max(0, start - from) / whole, width = row === 0 ? 1 : Math.min(ms / whole, 1 - left), isScope = more != null || row === 0;
    return h(`${kind}.clip`, {
      style: `left:${100 * left}%;width:${100 * width}%;top:${ROW_HEIGHT * row}px;--tint:var(--${colour})`,
      "data-key": key, "aria-label": onclick && (isScope ? `${name} ${figure(ms)} ms` : name), "aria-pressed": isPressed, onclick: () => { hideTip(); onclick?.(); }, onpointerleave: hideTip,
      onpointermove: event => showTip(event, h("b", name), isScope && h("", `${figure(ms)} ms a frame, ${percent(100 * ms / selection.gpu)}`), more),
    }, h("span", isScope ? [h("b", name), ` ${figure(ms)} ms`] : name));
  };
  const narrow = all.filter(bar => bar.ms <= NARROWEST * whole && bar.key !== `scope ${NO_SCOPE.index}`).length;
  return [h(".flame", {style: `height:${ROW_HEIGHT * (1 + highest(shown, bar => bar.row))}px`}, shown.map(draw)),
    narrow > 0 && h("p.soft.small", `${count(narrow, "bar is", "bars are")} too narrow to draw, and only in the tables.`)];
}

/** @param {Selection} selection */
function scopeTable({times, gpu, stretch}) {
  const ran = scopes.filter(scope => scope === NO_SCOPE ? (times[scope.index].ms ?? 0) > gpu / 2000 : !stretch || times[scope.index].ms != null);
  const rows = ran.slice(0, MAX_ROWS).map(scope => {
    const {ms, self} = times[scope.index], canSelect = scope !== NO_SCOPE || hasUnscopedWork;
    return h("tr", h("td", {style: `padding-left:${Math.min(10 + 16 * scope.depth, 160)}px`},
      canSelect ? h("button.link", {"data-key": `row ${scope.index}`, onclick: () => change({scope})}, scope.name) : nameOf(scope)),
    [percent(ms == null || gpu === 0 ? null : 100 * ms / gpu), figure(ms), figure(self)].map(number), !stretch && number(figure(scope.offset)));
  });
  return [table(["Scope", ">Share", ">ms/frame", ">Self ms", ...stretch ? [] : [">Starts at ms"]], rows),
    ran.length > rows.length && h("p.soft", `${figure(ran.length - rows.length)} more are in scopes.csv and scope_series.csv.`)];
}

/** @type {(selection: Selection) => Content} stretch.rs says the same. */
const excess = ({scoped, gpu}) => scoped > 1.005 * gpu
  && h("p.soft.small", {id: "excess"}, `The scopes add up to ${figure(scoped)} ms and the programs to ${figure(gpu)} ms, since each is estimated on its own.`);

export class ScopesSection {
  element = h("section", {id: "scopes"});
  rows = h("");
  table = h("details", h("summary", "As a table"), this.rows);

  draw = remembered((/** @type {Selection} */ selection) => {
    const origin = scopes.some(scope => scope.isInferred) ? "passes inferred from render targets" : "the game's own markers";
    const hint = [place({...selection, scope: null}), origin, "click one for its programs"].filter(Boolean).join(" · ");
    fill(this.element, head("Scopes", h("span.soft.small", hint)), selection.gpu > 0 && flame(selection), excess(selection), this.table);
    fill(this.rows, scopeTable(selection));
  });
}
