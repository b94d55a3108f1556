// The zoomable timeline of one SM. Kinds are numbered as WsSpanKind.
const ISSUE = 0, STALL = 1, CTA = 2, SPAN_FIELDS = 6;
const TRACKS = [[CTA, "CTAs", "#7f8b9c"], [4, "TMA, async loads", PALETTE[0]], [5, "global loads", PALETTE[5]],
  [3, "tensor cores", PALETTE[2]], [7, "TMEM access", PALETTE[4]], [6, "stores", PALETTE[1]]];
const GUTTER = 116, RULER = 22, MOST_LANES = 16;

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

function paintTimeline(canvas, layout, view, colourOf, nameOf) {
  const width = canvas.clientWidth, scale = (width - GUTTER) / (view.to - view.from), density = Math.max(devicePixelRatio, 2);
  const x = (cycle) => GUTTER + (cycle - view.from) * scale;
  [canvas.width, canvas.height] = [width * density, layout.height * density];
  const pen = canvas.getContext("2d");
  const rectangle = (colour, ...place) => {
    pen.fillStyle = colour;
    pen.fillRect(...place);
  };
  const write = (colour, align, ...text) => {
    Object.assign(pen, { fillStyle: colour, textAlign: align });
    pen.fillText(...text);
  };
  pen.scale(density, density);
  Object.assign(pen, { font: `11px ${FONT}`, textBaseline: "middle" });
  rectangle("white", 0, 0, width, layout.height);
  for (const tick of roundTicks(view.from, view.to, 10).filter(Number.isInteger)) {
    rectangle(LINE, x(tick), RULER - 5, 1, layout.height);
    if (x(tick) < width - 20) write(SOFT, "center", number(tick), x(tick), 8);
  }
  for (const row of layout.rows) {
    for (const span of row.spans) {
      if (span.end < view.from || span.start > view.to) continue;
      const left = Math.max(x(span.start), GUTTER), length = x(Math.min(span.end, view.to)) - left;
      // An issue stays visible from afar, and a wide span gets an edge.
      const drawn = length > 4 ? length - 0.7 : Math.max(length, span.kind === STALL ? 0 : 0.25);
      rectangle(row.colour ?? colourOf(span), left, row.y, drawn, row.height - (row.height > 4 ? 1 : 0.5));
      if (row.height >= 12 && length > 40 && length > pen.measureText(nameOf(span)).width + 8)
        write(span.kind === STALL ? SOFT : "white", "left", nameOf(span), left + 4, row.y + row.height / 2);
    }
  }
  for (const title of [{ name: "cycle", y: 8 }, ...layout.titles]) write(INK, "right", title.name, GUTTER - 14, title.y);
}

function timeline(kernel) {
  const { detail } = kernel, spans = readSpans(detail.spans);
  if (!spans.length) return card("Timeline of one SM", "No warp ran on the watched SM; choose another with --sm.", null, true);
  const layout = layOut(spans), first = spans[0].start, last = largest(spans.map((span) => span.end)) + 1;
  const view = { from: first, to: last };
  const canvas = html("canvas", { style: `height:${layout.height}px` });
  const textOf = (span) => detail.instructions[span.instruction]?.text ?? "";
  const nameOf = (span) => (span.kind === CTA ? `CTA ${span.instruction}` : span.kind === STALL ? detail.stall_names[span.stall] : textOf(span).replace(/^@\S+ /, "").split(" ")[0]);
  const colourOf = (span) => stallColour(span.kind === ISSUE ? "selected" : detail.stall_names[span.stall]);
  const show = (from, length) => {
    length = Math.min(Math.max(length, 16), last - first);
    view.from = Math.max(first, Math.min(from, last - length));
    view.to = view.from + length;
    canvas.dataset.cycles = `${Math.round(view.from)}:${Math.round(view.to)}`;
    if (canvas.clientWidth > GUTTER) paintTimeline(canvas, layout, view, colourOf, nameOf);
  };
  const perPixel = () => (view.to - view.from) / (canvas.clientWidth - GUTTER);
  const cycleAt = (event) => view.from + (event.offsetX - GUTTER) * perPixel();
  const zoom = (factor, around = (view.from + view.to) / 2) => show(around - (around - view.from) * factor, (view.to - view.from) * factor);
  const describe = (event) => {
    const row = layout.rows.find((other) => event.offsetY >= other.y && event.offsetY < other.y + other.height), cycle = cycleAt(event);
    const span = event.offsetX > GUTTER && row?.spans.find((other) => other.start <= cycle && cycle < other.end);
    return span ? `${nameOf(span)}: cycle ${number(span.start)}, for ${number(span.end - span.start)}${span.kind === CTA ? "" : `\nwarp ${span.warp}: ${textOf(span)}`}` : null;
  };
  fill(canvas, {
    onwheel: (event) => {
      event.preventDefault();
      zoom(Math.exp(Math.sign(event.deltaY) / 4), cycleAt(event));
    },
    onpointermove: (event) => {
      event.stopPropagation();
      if (event.buttons) show(view.from - event.movementX * perPixel(), view.to - view.from);
      showTip(event, event.buttons ? null : describe(event));
    },
  }, []);
  // Painting sets the bitmap's size only, so it does not set the observer off again.
  new ResizeObserver(() => zoom(1)).observe(canvas);
  const stalls = distinct(spans.filter((span) => span.kind === STALL).map((span) => detail.stall_names[span.stall]));
  const keys = legend([["issue", INK], ...stalls.map((name) => [name, stallColour(name), DATA.stalls[name]])]);
  fill(keys, {}, [html("span", { class: "zoom" },
    [["Zoom in", 0.5], ["Zoom out", 2], ["All", 1e12]].map(([name, factor]) => html("button", { onclick: () => zoom(factor) }, name)))]);
  return card("Timeline of one SM", `Scroll to zoom, and drag to move.${sampleNote(kernel)}${detail.spans_truncated ? " The recording stops early; --spans lengthens it." : ""}`, [canvas, keys], true);
}
