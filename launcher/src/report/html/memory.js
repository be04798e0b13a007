// What holds GPU memory in the selected frames.

import {fill, h, part} from "ui/dom.js";
import {bytes, figure, highest, sum} from "ui/figures.js";
import {head, number, table} from "ui/parts.js";
import {remembered} from "report/html/narrow.js";
/** @import {Selection} from "report/html/narrow.js" */

/** @typedef {[cell: number, count: number, bytes: number, peak: number, uploaded: number][]} Points Only of the cells in which it changed. */
/**
 * @type {{line: string, findings: string[], cells: [first: number, last: number][], total: Points,
 *   rows: [what: string, place: string, points: Points][], rows_left_out: number} | null}
 */
export const memory = part("memory");

const FIRST_ROWS = 10;

/**
 * Over the cells from `first` to `last`.
 * @type {(points: Points, first: number, last: number) => {count: number, bytes: number, change: number, peak: number, uploaded: number}}
 */
export function held(points, first, last) {
  const before = points.findLast(([cell]) => cell < first), own = points.filter(([cell]) => cell >= first && cell <= last);
  const [, count, end] = own.at(-1) ?? before ?? [0, 0, 0], start = before?.[2] ?? 0;
  const peak = Math.max(highest(own, point => point[3]), own[0]?.[0] === first ? 0 : start);
  return {count, bytes: end, change: end - start, peak, uploaded: sum(own, point => point[4])};
}

export class MemorySection {
  element = h("section", {id: "memory"});

  draw = remembered((/** @type {Selection} */ selection, /** @type {number} */ most = FIRST_ROWS) => {
    if (!memory) return;
    const [from, to] = selection.frames ?? [0, Infinity], {cells} = memory;
    const first = Math.max(0, cells.findIndex(cell => cell[1] >= from)), last = Math.max(first, cells.findLastIndex(cell => cell[0] <= to));
    const frames = cells[last][1] - cells[first][0] + 1, isPart = selection.frames != null;
    const all = memory.rows.map(([what, place, points]) => ({what, place, ...held(points, first, last)}))
      .filter(row => row.peak > 0 || row.uploaded > 0).sort((a, b) => b.bytes - a.bytes || b.peak - a.peak || b.uploaded - a.uploaded);
    /** @type {(row: typeof all[number]) => HTMLElement} */
    const line = row => h("tr", h("td.wide", row.what), h("td.wide", row.place), number(row.what !== "All" && figure(row.count)),
      [row.bytes, row.peak].map(bytes).map(number), isPart && number(row.change !== 0 && `${row.change > 0 ? "+" : "−"}${bytes(Math.abs(row.change))}`),
      number(row.uploaded > 0 && bytes(row.uploaded / frames)));
    const where = isPart ? `in frames ${cells[first][0]} to ${cells[last][1]}` : "over the whole run, with its loading";
    fill(this.element, head("GPU memory", h("span.soft.small", where)),
      h("p.soft", `${memory.line}${isPart ? ", in the whole run" : ""}.`),
      table(["Resources", "Made in", ">Count", ">At the end", ">Peak", ...isPart ? [">Change"] : [], ">Uploads a frame"],
        [{what: "All", place: "", ...held(memory.total, first, last)}, ...all.slice(0, most)].map(line)),
      all.length > most ? h("button.button.more", {onclick: () => this.draw(selection, Infinity)}, `Show ${figure(all.length - most)} more`)
      : memory.rows_left_out > 0 && h("p.soft.small", `${figure(memory.rows_left_out)} smaller rows are only in memory.csv.`));
  });
}
