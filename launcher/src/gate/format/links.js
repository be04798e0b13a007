// Links to a program by its id, whole or as short as it is shown.

import {h} from "ui/dom.js";

const SHOWN = 8;

/** @param {string} id */
export const idLink = id => h("a.id", {href: `#${id.slice(0, SHOWN)}`}, id.slice(0, SHOWN));

/**
 * Goes to what the address names, once the page is built and whenever it changes.
 * @param {string[]} ids
 * @param {() => void} showAll For one that is not yet on the page.
 */
export function followLinks(ids, showAll) {
  const follow = () => {
    const name = location.hash.slice(1), id = ids.find(id => id === name || name.length >= SHOWN && id.startsWith(name));
    if (id && !document.getElementById(id)) showAll();
    document.getElementById(id || name)?.scrollIntoView();
  };
  addEventListener("hashchange", follow);
  queueMicrotask(follow);
}
