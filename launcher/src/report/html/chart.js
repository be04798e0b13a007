// Frame time over the run, above the programs' GPU time. The two share one axis, in milliseconds from the start.

const slices = data.slices.map(([first, frames, ...micros]) => {
  const [start, end, mean, max, busy] = micros.map(time => time == null ? null : time / 1000);
  return {first, frames, start, end, mean, max, busy, isLoading: micros.at(-1) === 1};
});
const hitches = data.run.findings.worst_frames;
const STACKED = 8;
const LEFT = 44, TOP = 22, FRAME_HEIGHT = 170, GAP = 30, STACK_HEIGHT = 96, AXIS = 22;

/** The last of `items` whose key is at most `value`, or else the first. */
function lastAtMost(items, key, value) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (items[middle][key] <= value) low = middle; else high = middle - 1;
  }
  return items[low];
}

/** A canvas cannot read style variables. */
function ink(name) {
  tip.style.outlineColor = `var(--${name})`;
  return getComputedStyle(tip).outlineColor;
}

function pen(canvas, height) {
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, height * devicePixelRatio];
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  return context;
}

/** Round values from `low` to `high`, at most about `most` of them. */
function ticks(low, high, most) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough), first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, index) => +((first + index) * step).toPrecision(12));
}

/** A sample stands for the untimed frames after it, but not for a pause. So this cuts `items` at each unusual gap. */
function stretches(items, start, end) {
  const all = [], widest = items.length && 12 * (items.at(-1)[end] - items[0][start]) / items.length;
  items.forEach((item, index) => {
    if (index === 0 || item[start] - items[index - 1][end] > widest) all.push([]);
    all.at(-1).push(item);
  });
  return all;
}

/** Blocks of frames, each with the time of the slowest programs and then that of the rest. */
function stackedBlocks() {
  const blocks = new Map();
  data.programs.forEach((program, rank) => program.series.forEach(([first, frames, ms]) => {
    if (!blocks.has(first)) {
      const [start, end] = [lastAtMost(slices, "first", first).start, lastAtMost(slices, "first", first + frames - 1).end];
      blocks.set(first, {start, end, parts: Array(STACKED + 1).fill(0)});
    }
    blocks.get(first).parts[Math.min(rank, STACKED)] += ms;
  }));
  const ordered = [...blocks.values()].sort((a, b) => a.start - b.start);
  for (const stretch of stretches(ordered, "start", "end")) {
    stretch.forEach((block, index) => { block.until = stretch[index + 1]?.start ?? block.end; });
  }
  return ordered;
}

/** A scale that a few extreme values cannot flatten. They are cut off, and marked with their height. */
function ceiling(values) {
  const sorted = values.filter(value => value != null).sort((a, b) => a - b);
  const usual = sorted[Math.floor((sorted.length - 1) * 0.98)] ?? 0;
  return 1.08 * Math.max(Math.min(sorted.at(-1) ?? 0, 2.5 * usual), 0.001);
}

class Chart {
  constructor() {
    this.byTime = [...slices].sort((a, b) => a.start - b.start);
    this.blocks = stackedBlocks();
    this.whole = [this.byTime[0].start, Math.max(highest(slices, slice => slice.end), this.byTime[0].start + 0.001)];
    this.view = this.whole;
    this.canvas = h("canvas", {role: "img", "aria-label": "Frame time over the run"});
    this.selection = h(".selection", {hidden: ""});
    this.range = h("span.soft.small.grow", {id: "range"});
    this.reset = h("button.button", {id: "reset", onclick: () => this.zoom(...this.whole)}, "Whole run");
    this.element = h(".chart", {
      tabindex: 0,
      onpointerdown: event => { this.anchor = event.offsetX; this.canvas.setPointerCapture(event.pointerId); },
      onpointermove: event => this.move(event),
      onpointerup: event => this.release(event),
      onpointercancel: () => { this.anchor = null; },
      onpointerleave: () => { hideTip(); this.selection.hidden = true; },
      ondblclick: () => this.zoom(...this.whole),
      onwheel: event => this.wheel(event),
      onkeydown: event => this.key(event),
    }, this.canvas, this.selection);
    addEventListener("resize", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("resize")));
  }

  x(time) { return LEFT + (time - this.view[0]) / (this.view[1] - this.view[0]) * (this.width - LEFT); }
  time(x) { return this.view[0] + (x - LEFT) / (this.width - LEFT) * (this.view[1] - this.view[0]); }

  zoom(from, to) {
    const [start, end] = this.whole, length = Math.min(Math.max(to - from, 4 * (end - start) / slices.length), end - start);
    from = Math.min(Math.max((from + to - length) / 2, start), end - length);
    this.view = length >= end - start ? this.whole : [from, from + length];
    this.draw();
  }

  showHitch(hitch) {
    const margin = Math.max(2 * hitch.frame_ms, 20 * hitch.usual_ms);
    this.zoom(hitch.start_ms - margin, hitch.start_ms + hitch.frame_ms + margin);
    this.element.scrollIntoView({block: "center", behavior: "smooth"});
  }

  scale(factor, around, shift = 0) { this.zoom(...this.view.map(edge => around + (edge - around) * factor + shift)); }

  wheel(event) {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!event.ctrlKey && !event.metaKey && !isSideways) return;
    event.preventDefault();
    if (isSideways) this.scale(1, 0, this.time(event.deltaX) - this.time(0));
    else this.scale(Math.exp(Math.max(-0.3, Math.min(0.3, event.deltaY / 100))), this.time(event.offsetX));
  }

  key(event) {
    const [from, to] = this.view, step = (to - from) / 4;
    const move = {"+": [0.5, 0], "=": [0.5, 0], "-": [2, 0], ArrowLeft: [1, -step], ArrowRight: [1, step]}[event.key];
    if (move) this.scale(move[0], (from + to) / 2, move[1]);
  }

  release(event) {
    const edges = [this.anchor ?? event.offsetX, event.offsetX].sort((a, b) => a - b);
    [this.anchor, this.selection.hidden] = [null, true];
    if (edges[1] - edges[0] > 4) this.zoom(...edges.map(x => this.time(x)));
  }

  move(event) {
    const x = Math.min(Math.max(event.offsetX, LEFT), this.width), from = this.anchor ?? x, time = this.time(x);
    this.selection.hidden = false;
    this.selection.style.cssText = `left:${Math.min(from, x)}px;width:${Math.abs(x - from)}px`;
    const isNear = ({start_ms, frame_ms}) => x > this.x(start_ms) - 4 && x < this.x(start_ms + frame_ms) + 4;
    const hitch = hitches.find(isNear), slice = lastAtMost(this.byTime, "start", time);
    const block = lastAtMost(this.blocks, "start", time);
    if (block && event.offsetY > TOP + FRAME_HEIGHT) {
      const line = (ms, rank) => ms > 0 && h(".clip", dot(colourOf(rank)), h("b", `${figure(ms)} ms `), stackedName(rank));
      return showTip(event, block.parts.map(line));
    }
    if (hitch) {
      return showTip(event, h("b.bad", `Frame ${hitch.frame}: ${figure(hitch.frame_ms)} ms`),
        h(".soft", `usually ${figure(hitch.usual_ms)} ms`), hitch.causes.map(cause => h("", cause.text)));
    }
    const isOne = slice.frames === 1;
    showTip(event, h("b", isOne ? `Frame ${slice.first}` : `Frames ${slice.first} to ${slice.first + slice.frames - 1}`),
      slice.isLoading && h(".soft", isOne ? `loading, ${figure(slice.end - slice.start)} ms` : "with loading, which is left out"),
      slice.mean != null && h("", `${figure(slice.mean)} ms`, !isOne && `, longest ${figure(slice.max)} ms`),
      slice.busy != null && h("", `GPU busy ${figure(slice.busy)} ms`));
  }

  draw() {
    const stackTop = TOP + FRAME_HEIGHT + GAP, bottom = this.blocks.length ? stackTop + STACK_HEIGHT : TOP + FRAME_HEIGHT;
    const context = pen(this.canvas, bottom + AXIS), [from, to] = this.view;
    this.width = this.canvas.clientWidth;
    const shown = this.byTime.filter(slice => slice.end > from && slice.start < to);
    const [first, last] = [shown[0], shown.at(-1)];
    this.range.textContent = (first ? `frames ${first.first} to ${last.first + last.frames - 1}` : "no frames")
      + (slices[0].frames > 1 ? `, in groups of ${slices[0].frames}` : "") + " · drag to zoom";
    this.reset.hidden = this.view === this.whole;

    context.fillStyle = ink("soft");
    context.textAlign = "center";
    for (const time of ticks(from, to, this.width / 110)) {
      if (this.x(time) < this.width - 20) context.fillText(`${+(time / 1000).toFixed(6)} s`, this.x(time), bottom + 16);
    }
    const top = ceiling(shown.map(slice => slice.max ?? slice.busy));
    this.lane(context, TOP, FRAME_HEIGHT, top, y => this.drawFrames(context, shown, y));
    this.drawPeaks(context, shown, top);
    if (!this.blocks.length) return;
    const blocks = this.blocks.filter(block => block.until > from && block.start < to);
    context.fillStyle = ink("soft");
    context.textAlign = "left";
    context.fillText("GPU time by program", LEFT, stackTop - 6);
    this.lane(context, stackTop, STACK_HEIGHT, ceiling(blocks.map(block => sum(block.parts, ms => ms))),
      y => this.drawStack(context, blocks, y));
  }

  /** Rules a lane that reaches `most` milliseconds, and lets `fill` draw inside it. */
  lane(context, top, height, most, fill) {
    const y = ms => top + height * (1 - ms / most);
    context.textAlign = "right";
    for (const ms of ticks(0, most, height / 32)) {
      context.fillStyle = ink("line");
      context.fillRect(LEFT, Math.round(y(ms)), this.width, 1);
      context.fillStyle = ink("soft");
      context.fillText(ms === 0 ? "0 ms" : ms, LEFT - 8, y(ms) + 4);
    }
    context.save();
    context.beginPath();
    context.rect(LEFT, top, this.width, height);
    context.clip();
    fill(y);
    context.restore();
  }

  /** One step for each slice, or for each two pixels where slices are narrower than that. */
  steps(shown, key, join) {
    const steps = [];
    for (const slice of shown.filter(slice => slice[key] != null)) {
      const [left, right, last] = [this.x(slice.start), this.x(slice.end), steps.at(-1)];
      if (last && right - last.left < 2) { last.values.push(slice[key]); last.right = right; }
      else steps.push({left, right, values: [slice[key]]});
    }
    return steps.map(step => ({...step, ms: join(step.values, ms => ms)}));
  }

  drawFrames(context, shown, y) {
    const mean = (values, value) => sum(values, value) / values.length;
    const trace = (all, colour, shade, width) => stretches(all, "left", "right").forEach(steps => {
      const path = new Path2D();
      for (const {left, right, ms} of steps) {
        for (const x of right - left > 5 ? [left, right] : [(left + right) / 2]) path.lineTo(x, Math.max(y(ms), -9));
      }
      Object.assign(context, {strokeStyle: ink(colour), fillStyle: ink(colour), lineWidth: width, lineJoin: "round", globalAlpha: 1});
      if (width) context.stroke(path);
      path.lineTo(steps.at(-1).right, y(0));
      path.lineTo(steps[0].left, y(0));
      context.globalAlpha = shade;
      context.fill(path);
    });
    const [means, busy] = [this.steps(shown, "mean", mean), this.steps(shown, "busy", mean)];
    Object.assign(context, {fillStyle: ink("rest"), globalAlpha: 0.35});
    for (const {start, end} of shown.filter(slice => slice.isLoading)) {
      context.fillRect(this.x(start), TOP, Math.max(1, this.x(end) - this.x(start)), FRAME_HEIGHT);
    }
    trace(this.steps(shown, "max", highest), "accent", 0.2, 0);
    trace(busy, "card", 0.7, 0);
    trace(busy, "good", 0.2, 1);
    trace(means, "accent", 0, 1.5);
  }

  /** Marks the hitches, and gives the height of those and of whatever else is cut off. */
  drawPeaks(context, shown, most) {
    const peaks = [
      ...hitches.map(hitch => ({time: hitch.start_ms + hitch.frame_ms / 2, ms: hitch.frame_ms, isHitch: true})),
      ...shown.filter(slice => slice.max > most).map(slice => ({time: (slice.start + slice.end) / 2, ms: slice.max})),
    ].sort((a, b) => b.ms - a.ms);
    const labelled = [];
    context.textAlign = "center";
    for (const {time, ms, isHitch} of peaks) {
      const [x, y] = [this.x(time), TOP + FRAME_HEIGHT * Math.max(0, 1 - ms / most)];
      if (x < LEFT || x > this.width) continue;
      context.fillStyle = ink(isHitch ? "bad" : "soft");
      context.beginPath();
      context.arc(x, y, isHitch ? 3.5 : 0, 0, 2 * Math.PI);
      context.fill();
      if (ms > most / 3 && labelled.length < 8 && labelled.every(other => Math.abs(other - x) > 56)) {
        context.fillText(`${figure(ms)} ms`, Math.min(x, this.width - 26), y - 8);
        labelled.push(x);
      }
    }
  }

  drawStack(context, blocks, y) {
    const inks = Array.from({length: STACKED + 1}, (_, rank) => ink(colourOf(rank)));
    for (const block of blocks) {
      const [left, right] = [block.start, block.until].map(time => Math.round(this.x(time)));
      let below = 0;
      block.parts.forEach((ms, rank) => {
        context.fillStyle = inks[rank];
        context.fillRect(left, y(below + ms), right - left, y(below) - y(below + ms));
        below += ms;
      });
    }
  }
}

const colourOf = rank => rank < STACKED ? `c${rank}` : "rest";
/** Only the slowest programs have a series. */
const stackedRest = data.programs.slice(STACKED).filter(program => program.series.length).length;
const stackedName = rank => rank < STACKED ? data.programs[rank].label : `the next ${count(stackedRest, "program")}`;
