// Finds programs by words: in their names and files, in their live #defines, or failing those anywhere in their live code.

import {detailsOf, families, programs, sources} from "report/html/model.js";
/** @import {Program, Source} from "report/html/model.js" */

const DEFINE = /^\s*#\s*define\s+(.*)/;

/** @param {Source} source */
const liveLines = ([text, shows]) => text.split("\n").filter((_, line) => shows[line] === "l");

/** @type {string[][]} By source. */
const defines = [];

/**
 * A constant that nothing uses, as in a header that every shader shares, says nothing of a program.
 * @param {Source} source
 */
function usedDefines(source) {
  const live = liveLines(source), conditions = source[0].match(/^\s*#\s*(?:if|elif|ifdef)\b.*/gm) ?? [];
  const used = new Set([...live.map(line => line.replace(/^\s*#\s*define\s+\w+/, "")), ...conditions].join(" ").match(/\w+/g));
  return live.flatMap(line => DEFINE.exec(line)?.[1].trim() ?? []).filter(define => !/\s/.test(define) || used.has(define.split(/\W/)[0]));
}

/** @param {number} index */
const definesOf = index => defines[index] ??= usedDefines(sources()[index]);

/** @type {{names: string, defines: string, texts: number[]}[]} By rank, in lower case. */
const words = [];

/** @param {Program} program */
export function wordsOf(program) {
  if (!words[program.rank]) {
    const {key, paths, files} = detailsOf(program), texts = files.flatMap(([, text]) => text ?? []);
    const names = `${program.label}\n${program.id}\n${key}\n${paths}`.toLowerCase();
    words[program.rank] = {names, defines: texts.flatMap(definesOf).join("\n").toLowerCase(), texts};
  }
  return words[program.rank];
}

/** @param {string} filter */
function parse(filter) {
  const text = filter.toLowerCase(), rest = text.replace(/#\s*define\b/g, " ");
  return {wanted: rest.split(/\s+/).filter(Boolean), onlyDefines: rest !== text};
}

/** @param {string[]} wanted */
function inCode(wanted) {
  const patterns = wanted.map(word => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  const found = patterns.map(pattern =>
    sources().map(source => pattern.test(source[0]) && (!source[1].includes("f") || liveLines(source).some(line => pattern.test(line)))));
  return programs.filter(program =>
    wanted.every((word, at) => wordsOf(program).names.includes(word) || wordsOf(program).texts.some(text => found[at][text])));
}

/**
 * The programs that have every word. Null if there are no words.
 * @param {string} filter
 * @returns {{programs: Set<Program>, isByCode: boolean} | null}
 */
export function search(filter) {
  const {wanted, onlyDefines} = parse(filter);
  if (wanted.length === 0) return null;
  const family = families.find(({name}) => name.toLowerCase() === filter.trim().toLowerCase());
  if (family) return {programs: family.variants, isByCode: false};
  const named = programs.filter(program => {
    const {names, defines, texts} = wordsOf(program);
    const all = () => texts.flatMap(text => liveLines(sources()[text]).filter(line => DEFINE.test(line))).join("\n").toLowerCase();
    const searched = onlyDefines ? all() : `${names}\n${defines}`;
    return wanted.every(word => searched.includes(word));
  });
  const isByCode = named.length === 0 && !onlyDefines;
  return {programs: new Set(isByCode ? inCode(wanted) : named), isByCode};
}

/**
 * The #defines that a program was found by, where its label does not show why.
 * @param {Program} program
 * @param {string} filter
 */
export function matchingDefines(program, filter) {
  const unseen = parse(filter).wanted.filter(word => !wordsOf(program).names.includes(word));
  const all = unseen.length > 0 ? wordsOf(program).texts.flatMap(definesOf) : [];
  return [...new Set(unseen.flatMap(word => all.find(define => define.toLowerCase().includes(word)) ?? []))];
}
