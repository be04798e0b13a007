// A shader's code: its live lines, with the rest folded away.

/** Colouring a longer source would make the page slow. */
const COLOURED_LENGTH = 100_000;
const TOKENS = new RegExp([
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/,
  /(?<directive>#[ \t]*\w+)/,
  /\b(?<type>void|bool|u?int|float|double|half|(?:[dibu]?vec|float|half|u?int|d?mat)\d(?:x\d)?|[iu]?(?:sampler|image)\d\w*|samplerCube\w*)\b/,
  /\b(?<keyword>if|else|for|while|do|return|break|continue|discard|switch|case|struct|const|uniform|buffer|shared|layout|in|out|inout|attribute|varying|flat|precision|highp|mediump|lowp|vertex|fragment|kernel|constant|device)\b/,
  /(?<literal>\b\d[\w.]*)/,
].map(pattern => pattern.source).join("|"), "g");

function coloured(text) {
  const parts = [];
  let done = 0;
  for (const match of text.length > COLOURED_LENGTH ? [] : text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find(kind => match.groups[kind]);
    parts.push(text.slice(done, match.index), h(`span.${kind}`, match[0]));
    done = match.index + match[0].length;
  }
  return [parts, text.slice(done)];
}

/** `origins` says which lines of the game's own files its lines are. */
function source([file, index, origins]) {
  const title = file.split(".")[1].replace("_", " ");
  if (index == null) return h("", h("h3", title), h("p.soft", "Not in this page; see ", h("code", file)));
  const [text, shows, note] = data.sources[index], lines = text.split("\n"), own = new Map();
  for (const [first, length, path, line] of origins) {
    for (let step = 0; step < length; step++) own.set(first + step, [path.split(/[\\/]/).pop(), line + step]);
  }
  const box = h(".code", {tabindex: 0}), folded = shows.replaceAll("l", "").length;
  const draw = isWhole => {
    const rows = lines.map((_, at) => at + 1).filter(line => isWhole || shows[line - 1] === "l");
    const followsFold = (line, row) => shows.slice(rows[row - 1] ?? 0, line - 1).includes("f");
    const column = text => h("pre.lines", rows.map(text).join("\n"));
    const origin = (line, row) => !own.has(line) ? "" : own.get(line)[0] === own.get(rows[row - 1])?.[0] ? own.get(line)[1] : own.get(line).join(":");
    box.replaceChildren(column((line, row) => line + (followsFold(line, row) ? "⋮" : " ")), origins.length ? column(origin) : "",
      h("pre", coloured(rows.map(line => lines[line - 1]).join("\n"))));
  };
  const onclick = ({target}) => {
    const isWhole = target.getAttribute("aria-pressed") !== "true";
    target.setAttribute("aria-pressed", isWhole);
    draw(isWhole);
  };
  draw(false);
  return h("", h(".head", h("h3", title), folded > 0 && [
    h("span.soft.small.grow", `${figure(lines.length - folded)} live lines of ${figure(lines.length)} · ⋮ follows a fold`),
    h("button.button.raw", {"aria-pressed": false, onclick}, "Show all")]), note && h("p.warn.small", note), box);
}
