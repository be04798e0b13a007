// How numbers are rounded, by the rules of figures.rs, and some sums.

/** @typedef {number | null | undefined} Figure A number, if it is known. */

/**
 * About three digits, and a dash for what is not known.
 * @param {Figure} value
 */
export function figure(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 100 || Number.isInteger(value)) return size < 999 ? value.toFixed(0) : Math.round(value).toLocaleString("en");
  return size < 0.001 ? "<0.001" : value.toFixed(size >= 10 ? 1 : size >= 1 ? 2 : 3);
}

/** @param {number} size */
export function bytes(size) {
  const unit = Math.max(0, Math.min(4, Math.floor(Math.log2(Math.abs(size)) / 10)));
  return `${figure(size / 1024 ** unit)} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

/** @param {Figure} value */
export const percent = value => value == null ? "–" : `${value.toFixed(1)}%`;

/** @param {number} pct */
export const signed = pct => pct >= 1e4 ? ">+9999%" : `${pct >= 0.05 ? "+" : pct <= -0.05 ? "−" : ""}${Math.abs(pct).toFixed(1)}%`;

/** @type {(number: number, one: string, many?: string) => string} */
export const count = (number, one, many = `${one}s`) => `${figure(number)} ${number === 1 ? one : many}`;

/** @type {<T>(items: T[], value: (item: T) => Figure) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);

/** @type {<T>(items: T[], value: (item: T) => Figure) => number} */
export const highest = (items, value) => items.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);

/** @param {string} text */
export const sentence = text => `${text.slice(0, 1).toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
