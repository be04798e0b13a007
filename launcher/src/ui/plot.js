// uPlot, in the page's colours and at the width of its place.

import {h} from "ui/dom.js";
/** @import uPlot from "uplot" */

const Library = /** @type {typeof uPlot} */ (/** @type {any} */ (window).uPlot);
export const FONT = "11px Inter, system-ui, sans-serif";

/** @type {Map<string, string>} */
const inks = new Map();
const sample = document.body.appendChild(h("", {hidden: ""}));
addEventListener("theme", () => inks.clear());

/**
 * A canvas cannot read style variables, so this gives the colour of one.
 * @param {string} name
 */
export function ink(name, opacity = 1) {
  if (!inks.has(name)) {
    sample.style.color = `var(--${name})`;
    inks.set(name, getComputedStyle(sample).color.replace(/^rgb\((.*)\)$/, "$1"));
  }
  return `rgba(${inks.get(name)}, ${opacity})`;
}

export class Plot {
  /** @type {uPlot | undefined} */
  chart;
  /** @type {[uPlot.Series[], uPlot.AlignedData] | undefined} */
  #shown;

  /**
   * @param {number} height
   * @param {Partial<uPlot.Options>} options
   */
  constructor(height, options) {
    const axis = () => ({font: FONT, stroke: () => ink("soft"), ticks: {show: false}, grid: {stroke: () => ink("line"), width: 1}});
    /** @type {Omit<uPlot.Options, "width" | "series">} */
    this.options = Object.assign({height, legend: {show: false}, scales: {x: {time: false}}}, options,
      {axes: [0, 1].map(index => ({...axis(), ...options.axes?.[index]}))});
    this.element = h(".plot", {style: `height:${height}px`});
    new ResizeObserver(() => this.chart?.width === this.element.clientWidth || this.#draw()).observe(this.element);
    addEventListener("theme", () => this.#draw());
  }

  /**
   * @param {uPlot.Series[]} series One for each list of `data` after the first, which has the places on the x axis.
   * @param {uPlot.AlignedData} data
   */
  show(series, data) {
    this.#shown = [series, data];
    this.#draw();
  }

  #draw() {
    const width = this.element.clientWidth;
    if (!this.#shown || width === 0) return;
    this.chart?.destroy();
    this.chart = new Library({...this.options, width, series: [{}, ...this.#shown[0]]}, this.#shown[1], this.element);
  }
}
