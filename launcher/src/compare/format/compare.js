// Two runs side by side.

const TONES = {regression: "bad", unclear: "warn", improvement: "good", pass: "good", ok: "soft", unknown: "soft"};
const OUTCOMES = {pass: "Passed", unclear: "Unclear", regression: "Failed"};
const UNITS = {gpu_ms_per_frame: "", calls_per_frame: " calls", invocations_per_frame: " invocations"};
const FIRST_ROWS = 200;
const signed = pct => pct >= 1e4 ? ">+9999%" : `${pct >= 0.05 ? "+" : pct <= -0.05 ? "−" : ""}${Math.abs(pct).toFixed(1)}%`;
const frame = data.rows.find(row => row.subject === "frame" && row.figure === "gpu_ms_per_frame");

function side(name, input, ms, colour) {
  const facts = [count(input.runs, "run"), input.frames != null && count(input.frames, "frame"), ...input.renderers];
  return h(".card", h(".kicker", name), ms != null && h(".big", `${figure(ms)} ms`, h("span.soft.small", " of GPU time a frame")),
    h("code", input.path), h("p.soft.small", facts.filter(Boolean).join(" · ")),
    ms != null && bar([[ms / Math.max(frame.base, frame.new), colour]]));
}

/** The change and its interval, on an axis that is the same for every row. */
function range(change, tone, reach) {
  const at = pct => 50 + 50 * Math.max(-1, Math.min(1, pct / reach));
  const [low, high] = [at(change.low_pct), at(change.high_pct ?? Infinity)];
  return h(`.range.${tone}`, h("i", {style: `left:${low}%;width:${high - low}%`}), h("b", {style: `left:${at(change.pct)}%`}));
}

function changes() {
  const parts = data.rows.filter(row => row.subject === "program" || row.subject === "stage");
  const longest = Object.fromEntries(Object.keys(UNITS).map(kind =>
    [kind, highest(parts.filter(row => row.figure === kind), row => Math.max(row.base, row.new))]));
  const reach = Math.min(1000, Math.max(3 * data.threshold_pct, 1, 1.2 * highest(data.rows, row => Math.abs(row.change?.pct ?? 0))));
  const line = row => {
    const {change} = row, tone = TONES[row.verdict], isStage = row.subject === "stage";
    const name = isStage ? row.stage : [row.label || row.program, row.stage].filter(Boolean).join(": ");
    const sides = [[row.base, "rest"], [row.new, tone === "soft" ? "accent" : tone]];
    return h(isStage ? "tr.minor" : "tr",
      h("td", {style: "overflow-wrap:anywhere"}, name + UNITS[row.figure], " ",
        !isStage && row.presence !== "both" && h("span.tag.link", row.presence), row.remark && h(".soft.small", row.remark)),
      number(figure(row.base)), number(figure(row.new)),
      h("td", {style: "width:18%"}, row.subject === "program" && sides.map(([value, colour]) => bar([[value / longest[row.figure] || 0, colour]]))),
      h(`td.number.${tone}`, change && h("b", signed(change.pct))),
      h("td", {style: "width:14%"}, change && range(change, tone, reach)),
      h("td.soft.small", {style: "white-space:nowrap"}, change && `${signed(change.low_pct)} to ${signed(change.high_pct ?? Infinity)}`),
      h("td", h(`span.tag.${tone}`, row.subject === "drift" && row.verdict === "ok" ? "drift" : row.verdict)));
  };
  const unit = data.metric === "time" ? " ms" : "", body = h("");
  const draw = rows => body.replaceChildren(h("",
    table(["Per frame", `>Base${unit}`, `>New${unit}`, "Base and new", ">Change", "", "Interval", "Verdict"], rows.map(line)),
    rows.length < data.rows.length && h("button.button.more", {onclick: () => draw(data.rows)}, `Show ${figure(data.rows.length - rows.length)} more`)));
  draw(data.rows.filter((row, index) => index < FIRST_ROWS || row.subject !== "stage" && ["bad", "warn"].includes(TONES[row.verdict])));
  const drift = data.metric === "time" ? "change leaves out the machine's drift · " : "";
  return section("changes", "Changes", h("span.soft.small", `${drift}threshold ${data.threshold_pct}% · confidence ${data.confidence_pct}%`), body);
}

function budgets() {
  const rows = data.budgets.toSorted((a, b) => b.exceeded - a.exceeded).map(limit => h("tr",
    h("td", h("span.soft", `${limit.target} `), limit.label || limit.program), h("td", h("code", limit.figure)),
    number(figure(limit.value)), number(figure(limit.limit)),
    h("td", limit.exceeded ? h("span.tag.bad", "over budget") : h("span.tag.soft", "ok"))));
  return section("budgets", "Budgets", null, table(["Target", "Figure", ">Value", ">Limit", "Verdict"], rows));
}

function edit({label, base_program, program, matched_by, diff}) {
  const line = text => h(/^(@@|--- |\+\+\+ )/.test(text) ? ".soft" : {"+": ".good", "-": ".bad"}[text[0]] ?? "", text);
  return section(null, `Edited: ${label}`, h("span.soft.small", `${base_program} became ${program} · matched by ${matched_by}`),
    diff ? h(".code", {tabindex: 0}, h("pre.diff", diff.trimEnd().split(/\r?\n/).map(line))) : h("p.soft", "A source was not saved."));
}

document.body.append(h("main",
  header("GPU performance", [data.base?.path, data.new.path].filter(Boolean).join(" → ")),
  h("section", {id: "verdict"}, h(`.big.${TONES[data.outcome]}`, OUTCOMES[data.outcome]),
    data.summary.map((text, index) => h(index ? "p.soft" : "p", text))),
  h(".cards", data.base && side("Base", data.base, frame?.base, "rest"), side("New", data.new, frame?.new, "accent")),
  notes(data.notes),
  data.rows.length > 0 && changes(),
  data.budgets.length > 0 && budgets(),
  data.edits.map(edit)));
