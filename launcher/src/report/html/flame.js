// The scope tree as a flame chart: width is GPU time, and siblings stand in the order in which they start.

const FLAME_ROW = 29, MAX_SCOPE_ROWS = 500;

function scopeTree() {
  const root = {name: "Frame", ms: sum(data.programs, program => program.ms), depth: 0, start: 0, used: 0, colour: "rest"};
  const [all, path] = [[root], [root]];
  let branches = 0;
  for (const [name, depth, ms, self, offset, isInferred] of data.scopes) {
    const parent = path[depth];
    const colour = depth === 0 || parent.ms > 0.9 * root.ms ? `c${branches++ % STACKED}` : parent.colour;
    all.push(path[depth + 1] = {name, ms, self, offset, isInferred, parent, colour, depth: depth + 1, start: parent.start + parent.used, used: 0});
    parent.used += ms ?? 0;
  }
  root.ms = Math.max(root.ms, root.used);
  root.self = root.ms - root.used;
  return all;
}

function scopesSection() {
  const scopes = scopeTree(), [root] = scopes, flame = h(".flame");
  const isWithin = (scope, outer) => scope != null && (scope === outer || isWithin(scope.parent, outer));
  const share = scope => percent(scope.ms == null ? null : 100 * scope.ms / root.ms);
  const describe = (event, scope) => showTip(event, h("b", scope.name),
    h("", `${figure(scope.ms)} ms a frame, ${share(scope)}`), h("", `self ${figure(scope.self)} ms`),
    scope.offset != null && h("", `starts at ${figure(scope.offset)} ms`), scope.isInferred && h(".soft", "inferred from its render target"));
  const draw = focus => {
    const shown = scopes.filter(scope => scope.ms > focus.ms / 1000 && (isWithin(scope, focus) || isWithin(focus, scope)));
    flame.style.height = `${FLAME_ROW * (1 + highest(shown, scope => scope.depth))}px`;
    flame.replaceChildren(...shown.map(scope => {
      const [left, width] = [Math.max(0, scope.start - focus.start), Math.min(scope.ms, focus.ms)].map(ms => 100 * ms / focus.ms);
      return h("button.clip", {
        style: `left:${left}%;width:${width}%;top:${FLAME_ROW * scope.depth}px;--tint:var(--${scope.colour})`,
        onclick: () => { hideTip(); draw(scope === focus ? root : scope); },
        onpointermove: event => describe(event, scope),
        onpointerleave: hideTip,
      }, h("b", scope.name), ` ${figure(scope.ms)} ms`);
    }));
  };
  draw(root);
  const rows = scopes.slice(1, 1 + MAX_SCOPE_ROWS).map(scope => h("tr",
    h("td", {style: `padding-left:${20 * scope.depth - 10}px`}, dot(scope.colour), scope.name),
    number(share(scope)), [scope.ms, scope.self, scope.offset].map(figure).map(number)));
  const origin = scopes.some(scope => scope.isInferred) ? "passes inferred from render targets" : "the game's own markers";
  return section("scopes", "Scopes", h("span.soft.small", `${origin} · click to zoom`), flame,
    h("details", h("summary", "As a table"), table(["Scope", ">Share", ">ms/frame", ">Self ms", ">Starts at ms"], rows),
      rows.length < data.scopes.length && h("p.soft", "The rest are in scopes.csv.")));
}
