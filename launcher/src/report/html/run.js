// Puts report.html together: what to fix first, then the evidence.

const {run} = data, {findings} = run;
const chart = slices.length > 0 ? new Chart() : null;
const ranking = new Ranking();
const loading = run.loading?.frames > 0 && run.loading;
const FIRST_HITCHES = 5;
const CAUSES = {compile: "compile", first_draw: "first use", upload: "upload", readback: "readback", spike: "spike", present: "present"};
const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`;

function card(kicker, title, text, foot, onclick) {
  return h(onclick ? "button.card" : ".card", onclick && {onclick}, h(".kicker", kicker), h(title.length > 26 ? ".big.long" : ".big", {title}, title), h("p.soft", text), foot);
}

function boundCard() {
  if (!findings.reason) return card("What sets the pace", "Not known", "Too few frames were timed to say.");
  return card("What sets the pace", data.headline, findings.reason, bar([[findings.gpu_busy_pct / 100, "good"]]));
}

function programCard() {
  const [program] = data.programs;
  if (program?.pct == null) return null;
  const text = `${percent(program.pct)} of GPU time, or ${figure(program.ms)} ms a frame.`
    + (hasStageTimes(program) ? ` Its slowest stage: ${leadingStage(program)}.` : "");
  return card(findings.bound === "gpu" ? "Fix this first" : "Most GPU time", program.label, text,
    bar([[program.pct / 100, "c0"]]), () => ranking.reveal(program));
}

function hitchCard() {
  const [worst] = hitches;
  if (!worst) return run.frames > 2 && card("Hitches", "None found", "No frame of play took much longer than those around it.");
  const cause = worst.causes.length ? sentence(worst.causes[0].text) : "The data shows no cause.";
  return card(`Worst of ${count(findings.hitches, "hitch", "hitches")}`, `${figure(worst.frame_ms)} ms at frame ${worst.frame}`, cause,
    bar([[worst.usual_ms / worst.frame_ms, "accent"], [1, "bad"]]), () => chart.showHitch(worst));
}

function framesSection() {
  const spread = run.frame_ms ?? {};
  const named = data.programs.slice(0, STACKED + 1).filter(program => program.series.length);
  const name = program => program.rank === STACKED ? h("span", dot("rest"), stackedName(STACKED))
    : h("button.clip", {onclick: () => ranking.reveal(program)}, dot(colourOf(program.rank)), program.label);
  const legend = h(".legend", h("span", dot("accent"), "frame time"), h("span", dot("good"), run.measured_frames < run.frames ? "GPU busy, sampled" : "GPU busy"),
    hitches.length > 0 && h("span", dot("bad"), "hitch"), loading && h("span", dot("rest"), "loading"));
  return section("frames", "Frame time", [chart.range, legend, chart.reset],
    h(".stats", stat("Rate", figure(run.fps), "fps"), ["mean", "p50", "p95", "p99", "max"].map(key => stat(key, figure(spread[key]), "ms")),
      stat("GPU busy", figure(run.gpu_busy_ms), "ms"), run.present_ms != null && stat("Present", figure(run.present_ms), "ms"),
      run.overhead_pct != null && stat("fips added", percent(run.overhead_pct))),
    chart.element, h(".legend", {style: `margin:6px 0 0 ${LEFT}px`}, named.map(name)));
}

function variantsSection() {
  const rows = data.families.slice(0, FIRST_ROWS).map(([name, pct, ms, ids]) => h("tr.pick", {onclick: () => ranking.only(name)},
    h("td", h("button.link", name)), number(figure(ids.length)), h("td", {style: "width:30%"}, bar([[pct / 100, "accent"]])),
    number(percent(pct)), number(figure(ms))));
  return section("variants", "Variants", h("span.soft.small", "programs built from one file · click to list them"),
    table(["File", ">Variants", "", ">Share of GPU time", ">ms/frame"], rows));
}

function hitchesSection() {
  const cause = ({kind, program, ms, text}) => {
    const target = data.programs.find(other => other.id === program);
    const onclick = event => { event.stopPropagation(); ranking.reveal(target); };
    return h(".name", h(ms == null ? "span.tag.soft" : "span.tag.warn", CAUSES[kind]), target ? h("button.jump", {onclick}, text) : text);
  };
  const rows = hitches.map((hitch, index) => h("tr.pick", {onclick: () => chart.showHitch(hitch), hidden: index < FIRST_HITCHES ? null : ""},
    h("td", h("button.link", hitch.frame)), number(`${(hitch.start_ms / 1000).toFixed(2)} s`),
    h("td.number.bad", h("b", figure(hitch.frame_ms))), [hitch.usual_ms, hitch.gpu_busy_ms].map(figure).map(number),
    h("td", {style: "width:55%;padding-left:32px"}, hitch.causes.length ? hitch.causes.map(cause) : h("span.soft", "–"))));
  const showAll = event => { rows.forEach(row => { row.hidden = false; }); event.target.remove(); };
  return section("hitches", "Worst frames", h("span.soft.small", "against the frames around each · click to zoom"),
    table(["Frame", ">At", ">ms", ">Usual ms", ">GPU ms", "\u2003\u2003Cause"], rows),
    rows.length > FIRST_HITCHES && h("button.button.more", {onclick: showAll}, `Show ${rows.length - FIRST_HITCHES} more`));
}

function loadingSection() {
  const longest = [...loading.stretches].sort((a, b) => b.ms - a.ms).slice(0, 2 * FIRST_HITCHES);
  const rows = longest.map(({first_frame, frames, start_ms, ms, cause}) => h("tr",
    h("td", frames > 1 ? `${first_frame} to ${first_frame + frames - 1}` : first_frame), number(`${(start_ms / 1000).toFixed(2)} s`),
    number(figure(ms)), h("td", {style: "width:55%;padding-left:32px"}, cause || h("span.soft", "–"))));
  return section("loading", "Loading",
    h("span.soft.small", `${figure(loading.ms)} ms in ${count(loading.frames, "frame")}, which the figures above leave out`),
    table(["Frames", ">At", ">ms", "\u2003\u2003Cause"], rows));
}

const drivers = new Set(run.contexts.filter(context => context.calls > 0).map(context => `${context.renderer} · ${context.clock} clock`));
const timed = run.measured_frames === run.frames ? "" : ` (${figure(run.measured_frames)} timed)`;
const date = run.started && new Date(1000 * run.started).toLocaleString(undefined, {dateStyle: "medium", timeStyle: "short"});
document.body.append(h("main",
  header(data.name, [...drivers, count(run.frames, "frame") + timed, date].filter(Boolean).join(" · ")),
  run.frames > 0 && h(".cards", {id: "findings"}, boundCard(), programCard(), hitchCard()),
  notes([...data.stalls, ...run.warnings, run.exit == null && "the program was still running when this page was written",
    data.counters_left_out > 0 && `${figure(data.counters_left_out)} counter values are only in counters.csv`].filter(Boolean)),
  chart && framesSection(),
  data.programs.length > 0 && section("programs", "Programs",
    [h("span.soft.small.grow", `${figure(data.programs.length)} · click one for its source`), stageLegend(), ranking.filter], ranking.element),
  data.families.length > 0 && variantsSection(),
  data.scopes.some(([, , ms]) => ms > 0) && scopesSection(),
  hitches.length > 0 && hitchesSection(),
  loading && loadingSection(),
  h("footer", h("code", run.command.join(" ")),
    h("", `fips ${run.fips_version} · beside this page are the CSV files, and timeline.json for Perfetto or speedscope`))));
chart?.draw();
