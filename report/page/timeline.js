// The zoomable timeline of one SM. Kinds are numbered as WsSpanKind.
const ISSUE = 0, STALL = 1, CTA = 2, SPAN_FIELDS = 6;
const TRACKS = [[CTA, "CTAs", "#7f8b9c"], [4, "TMA, async loads", PALETTE[0]], [5, "global loads", PALETTE[5]],
  [3, "tensor cores", PALETTE[2]], [7, "TMEM access", PALETTE[4]], [6, "stores", PALETTE[1]]];
const GUTTER = 108, RULER = 22, MOST_LANES = 16, FINEST = 0.5;
// A wheel's notch is about 100 pixels, and a trackpad sends many small steps; a pinch sends smaller ones still.
const ZOOM_PER_PIXEL = 0.002, PINCH_FACTOR = 4, LARGEST_STEP = 150, PIXELS_PER_DELTA = [1, 33, 400];

function readSpans(numbers) {
  const spans = [];
  for (let i = 0; i < numbers.length; i += SPAN_FIELDS) {
    const [start, length, instruction, warp, kind, stall] = numbers.slice(i, i + SPAN_FIELDS);
    spans.push({ start, end: start + length, instruction, warp, kind, stall });
  }
  return spans.sort((a, b) => a.start - b.start);
}

// Spans that overlap go into lanes side by side, as far as there are lanes.
function packLanes(spans) {
  const lanes = [];
  for (const span of spans) {
    let lane = lanes.find((other) => other.at(-1).end <= span.start);
    if (!lane && lanes.length < MOST_LANES) {
      lane = [];
      lanes.push(lane);
    }
    (lane ?? lanes.reduce((a, b) => (a.at(-1).end <= b.at(-1).end ? a : b))).push(span);
  }
  return lanes;
}

function layOut(spans) {
  const rows = [], titles = [], warps = [];
  let y = RULER;
  for (const [kind, name, colour] of TRACKS) {
    const lanes = packLanes(spans.filter((span) => span.kind === kind));
    if (!lanes.length) continue;
    const height = Math.max(3, Math.min(16, 40 / lanes.length));
    titles.push({ name, y: y + (lanes.length * height) / 2 });
    for (const [i, lane] of lanes.entries()) rows.push({ y: y + i * height, height, spans: lane, colour });
    y += lanes.length * height + 8;
  }
  for (const span of spans.filter((each) => each.kind <= STALL)) {
    warps[span.warp] ??= [];
    warps[span.warp].push(span);
  }
  const height = warps.length > 16 ? 6 : 13;
  warps.forEach((own, warp) => {
    if (height > 6 || warp % 4 === 0) titles.push({ name: `warp ${warp}`, y: y + height / 2 });
    rows.push({ y, height, spans: own });
    y += height;
  });
  return { rows, titles, height: y + 4 };
}

// A row as blocks {left, right, colour, span?}. Spans too narrow to draw share a block, in the colour that fills most of it.
function blocksOf(row, range, x, colourOf) {
  const blocks = [], weights = new Map();
  let slot = -1;
  const flush = () => {
    if (!weights.size) return;
    const [colour] = [...weights].reduce((a, b) => (b[1] > a[1] ? b : a)), last = blocks.at(-1), left = slot * FINEST;
    if (last?.colour === colour && !last.span && last.right >= left) last.right = left + FINEST;
    else blocks.push({ left, right: left + FINEST, colour });
    weights.clear();
  };
  for (const span of row.spans) {
    if (span.end < range.from || span.start > range.to) continue;
    const left = x(Math.max(span.start, range.from)), right = x(Math.min(span.end, range.to)), colour = row.colour ?? colourOf(span);
    if (right - left >= FINEST || Math.floor(left / FINEST) !== slot) flush();
    slot = Math.floor(left / FINEST);
    // A wide span gets an edge.
    if (right - left >= FINEST) blocks.push({ left, right: right - left > 4 ? right - 0.7 : right, colour, span });
    else weights.set(colour, (weights.get(colour) ?? 0) + right - left);
  }
  flush();
  return blocks;
}

// `pen` has rectangle(colour, x, y, width, height) and write(colour, anchor, text, x, y).
function drawTimeline(pen, width, { layout, range, colourOf, nameOf }) {
  const x = (cycle) => GUTTER + ((cycle - range.from) * (width - GUTTER)) / (range.to - range.from);
  for (const tick of roundTicks(range.from, range.to, Math.max((width - GUTTER) / 90, 4)).filter(Number.isInteger)) {
    pen.rectangle(LINE, x(tick), RULER - 5, 1, layout.height - RULER + 5);
    const half = textWidth(number(tick)) / 2;
    if (x(tick) + half < width && x(tick) - half > GUTTER - 8) pen.write(SOFT, "middle", number(tick), x(tick), 12);
  }
  for (const row of layout.rows)
    for (const { left, right, colour, span } of blocksOf(row, range, x, colourOf)) {
      pen.rectangle(colour, left, row.y, right - left, row.height - (row.height > 4 ? 1 : 0.5));
      if (row.height >= 12 && right - left > 40 && span && right - left > textWidth(nameOf(span)) + 8)
        pen.write(span.kind === STALL ? "black" : "white", "start", nameOf(span), left + 4, row.y + row.height / 2 + 3.5);
    }
  for (const title of [{ name: "time (cycles)", y: 8 }, ...layout.titles]) pen.write(INK, "end", title.name, GUTTER - 10, title.y + 4);
}

// On screen it is a canvas, which is quick enough to follow a drag.
function paintTimeline(canvas, timeline) {
  const width = canvas.clientWidth, density = Math.max(devicePixelRatio, 2), style = getComputedStyle(canvas);
  const themed = new Map([[INK, "--ink"], [SOFT, "--soft"], [LINE, "--line"]].map(([colour, name]) => [colour, style.getPropertyValue(name)]));
  [canvas.width, canvas.height] = [width * density, timeline.layout.height * density];
  const context = canvas.getContext("2d");
  context.scale(density, density);
  context.font = `11px ${FONT}`;
  drawTimeline({
    rectangle(colour, ...place) {
      context.fillStyle = themed.get(colour) ?? colour;
      context.fillRect(...place);
    },
    write(colour, anchor, ...text) {
      Object.assign(context, { fillStyle: themed.get(colour) ?? colour, textAlign: anchor === "middle" ? "center" : anchor });
      context.fillText(...text);
    },
  }, width, timeline);
}

function timelinePicture(width, timeline, keys) {
  const paths = new Map(), texts = [], below = keysBelow(keys, timeline.layout.height, width);
  drawTimeline({
    rectangle: (colour, x, y, length, height) => paths.set(colour, `${paths.get(colour) ?? ""}M${tidy(x)} ${tidy(y)}h${tidy(length)}v${tidy(height)}h${-tidy(length)}z`),
    write: (colour, anchor, text, x, y) => texts.push(label(x, y, text, anchor, { fill: colour, "font-size": 11 })),
  }, width - 2, timeline);
  return picture(width, below.end + 2, [...paths].map(([colour, d]) => svg("path", { d, fill: colour })), texts, below.marks);
}

// Makes the wheel, the pointer and the keys move `range` between two cycles. Returns the function that zooms.
function steer(canvas, range, [first, last], paint, describe) {
  const show = (from, wanted) => {
    const length = Math.min(Math.max(wanted, 16), last - first);
    range.from = Math.max(first, Math.min(from, last - length));
    range.to = range.from + length;
    canvas.dataset.cycles = `${Math.round(range.from)}:${Math.round(range.to)}`;
  };
  const length = () => range.to - range.from, perPixel = () => length() / (canvas.clientWidth - GUTTER);
  const move = (from, wanted) => {
    show(from, wanted);
    view.set("cycles", length() < last - first ? canvas.dataset.cycles : null);
    paint();
  };
  const cycleAt = (event) => range.from + (event.offsetX - GUTTER) * perPixel();
  const pan = (cycles) => move(range.from + cycles, length());
  const zoom = (factor, around = (range.from + range.to) / 2) => move(around - (around - range.from) * factor, length() * factor);
  const keys = { ArrowLeft: () => pan(-length() / 10), ArrowRight: () => pan(length() / 10), "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), Home: () => move(first, last - first) };
  const point = (event) => {
    event.stopPropagation();
    if (event.buttons && event.movementX) pan(-event.movementX * perPixel());
    showTip(event.clientX, event.clientY, event.buttons && event.movementX ? null : describe(event, cycleAt(event)));
  };
  const linked = /^(\d+):(\d+)$/.exec(view.get("cycles"));
  show(linked ? Number(linked[1]) : first, linked ? linked[2] - linked[1] : last - first);
  fill(canvas, {
    onpointermove: point,
    onpointerdown: point,
    onkeydown: (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    },
    onwheel: (event) => {
      const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * PIXELS_PER_DELTA[event.deltaMode]);
      const step = Math.max(-LARGEST_STEP, Math.min(down * (event.ctrlKey ? PINCH_FACTOR : 1), LARGEST_STEP));
      // With nothing left to zoom out of, the page scrolls on.
      if (step > Math.abs(across) && !event.ctrlKey && length() >= last - first) return;
      event.preventDefault();
      if (Math.abs(across) > Math.abs(down)) pan(across * perPixel());
      else zoom(Math.exp(step * ZOOM_PER_PIXEL), cycleAt(event));
    },
  }, []);
  return zoom;
}

function timelineCard(kernel, conditions) {
  const { detail } = kernel, spans = readSpans(detail.spans), title = "Timeline of one SM";
  if (!spans.length) return card(title, "No warp ran on the watched SM; choose another with --sm.", null, true);
  const textOf = (span) => detail.instructions[span.instruction]?.text ?? "";
  const nameOf = (span) => (span.kind === CTA ? `CTA ${span.instruction}` : span.kind === STALL ? detail.stall_names[span.stall] : textOf(span).replace(/^@\S+ /, "").split(" ")[0]);
  const layout = layOut(spans), timeline = { layout, range: {}, nameOf, colourOf: (span) => stallColour(span.kind === ISSUE ? "selected" : detail.stall_names[span.stall]) };
  const canvas = html("canvas", { class: "timeline", style: `height:${layout.height}px`, tabindex: 0, role: "img", "aria-label": title });
  const holder = html("div", { class: "picture" }, canvas);
  holder.fit = () => canvas.clientWidth > GUTTER && paintTimeline(canvas, timeline);
  const describe = (event, cycle) => {
    const row = layout.rows.find((other) => event.offsetY >= other.y && event.offsetY < other.y + other.height);
    const span = event.offsetX > GUTTER && row?.spans.find((other) => other.start <= cycle && cycle < other.end);
    return span ? `${nameOf(span)}: cycle ${number(span.start)}, for ${number(span.end - span.start)}${span.kind === CTA ? "" : `\nwarp ${span.warp}: ${textOf(span)}`}` : null;
  };
  const zoom = steer(canvas, timeline.range, [spans[0].start, largest(spans.map((span) => span.end)) + 1], holder.fit, describe);
  const stalls = distinct(spans.filter((span) => span.kind === STALL).map((span) => detail.stall_names[span.stall]));
  const keys = ["selected", ...stalls].map((name, i) => [i ? name : "issue", stallColour(name), DATA.stalls[name]]);
  const buttons = html("span", { class: "zoom" }, [["Zoom in", 0.5], ["Zoom out", 2], ["All", 1e12]].map(([name, factor]) => html("button", { onclick: () => zoom(factor) }, name)));
  return card(title, `Scroll, pinch or press + and − to zoom; drag or press ← and → to move.${sampleNote(kernel)}${detail.spans_truncated ? " The recording stops early; --spans lengthens it." : ""}`,
    [holder, fill(legend(keys), {}, [buttons])], true, saveButton(title, conditions, (width) => timelinePicture(width, timeline, keys.map(([name, colour]) => ({ name, colour }))), true));
}
