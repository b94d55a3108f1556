// SVG charts, drawn for the width that they get. Their style is in attributes, so that a saved one stands alone.
const LEADING = 15, PAPER_WIDTH = 480, WIDE_PAPER_WIDTH = 960;
const DASHES = [null, "7 3", "2 3", "9 3 2 3"];

const tidy = (value) => Math.round(value * 100) / 100;
const picture = (width, height, ...content) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT, "font-size": FONT_SIZE, role: "img" }, content);
const label = (x, y, text, anchor = "start", more = {}) => svg("text", { x: tidy(x), y: tidy(y), "text-anchor": anchor, fill: INK, ...more }, text);
const line = (x1, y1, x2, y2, more = {}) => svg("line", { x1, y1, x2, y2, stroke: LINE, ...more });
const box = (x, y, width, height, colour, more = {}) => svg("rect", { x, y, width: Math.max(width, 0), height, fill: colour, ...more });
const curve = (points, colour, more = {}) =>
  svg("polyline", { points: points.map((point) => point.map(tidy)).join(" "), fill: "none", stroke: colour, "stroke-width": 2, "stroke-linejoin": "round", ...more });
const dot = (cx, cy, r, colour, tip) => svg("circle", { cx: tidy(cx), cy: tidy(cy), r, fill: colour, "data-tip": tip });
// Curves differ in their dashes too, for print without colour.
const dashed = (i) => ({ "stroke-dasharray": DASHES[i % DASHES.length] });

// Breaks between words and after punctuation, and elsewhere only if it must.
function wrap(text, width) {
  const lines = [""];
  for (const word of String(text).split(/(?<=[ <_/])|(?<=[a-z][.,])(?! )/))
    for (const piece of textWidth(word) > width ? word : [word]) {
      if (lines.at(-1) && textWidth((lines.at(-1) + piece).trimEnd()) > width) lines.push("");
      lines[lines.length - 1] += piece;
    }
  return lines.map((each) => each.trim());
}
const paragraph = (x, y, lines, anchor, more) => lines.map((text, i) => label(x, y + i * LEADING, text, anchor, more));

function roundTicks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high * (1 + 1e-9); i++) ticks.push(i * step);
  return ticks;
}

// An axis maps a value to a share of its length.
const linearAxis = (title, low, high, format = number) =>
  ({ title, share: (value) => (value - low) / (high - low), ticks: roundTicks(low, high, 7), format, fewer: (count) => roundTicks(low, high, count) });

function logAxis(title, low, high) {
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++)
    ticks.push(...(high / low < 200 ? [1, 2, 5] : [1]).map((digit) => digit * 10 ** power).filter((tick) => tick >= low && tick <= high));
  return { title, share: (value) => Math.log(value / low) / Math.log(high / low), ticks, format: number };
}

// The labels of a horizontal axis from `left` to `right`, as many as have room, and its title. `top` is its line.
function axisBelow(axis, left, right, top, width) {
  const marks = [], ticks = [], room = axis.wraps ? Math.max((right - left) / axis.ticks.length - 8, 64) : width;
  let end = -Infinity, rows = 1;
  const fitting = (right - left) / (largest(axis.ticks.map((tick) => textWidth(axis.format(tick)))) + 12);
  for (const tick of axis.fewer && fitting < axis.ticks.length ? axis.fewer(Math.max(fitting, 2)) : axis.ticks) {
    const lines = wrap(axis.format(tick), room), half = largest(lines.map(textWidth)) / 2;
    const x = Math.max(half + 1, Math.min(left + axis.share(tick) * (right - left), width - half - 1));
    if (x - half < end + 6) continue;
    [end, rows] = [x + half, Math.max(rows, lines.length)];
    ticks.push(tick);
    marks.push(paragraph(x, top + 16, lines, "middle", { fill: SOFT }));
  }
  const middle = (left + right) / 2, title = wrap(axis.title, 2 * (width - middle) - 4);
  marks.push(line(left, top, right, top, { stroke: SOFT }), paragraph(middle, top + 19 + rows * LEADING, title, "middle"));
  return { marks, ticks, end: top + 10 + (rows + title.length) * LEADING };
}

// The title of a vertical axis between `top` and `bottom`, and the width that it takes.
function titleBeside(title, top, bottom) {
  const lines = wrap(title, bottom - top);
  return { marks: svg("g", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, paragraph(0, 0, lines, "middle")), width: lines.length * LEADING + 6 };
}

// A key is {name, colour, curve?}: a square, or a piece of the curve with these attributes.
function keysBelow(keys, top, width) {
  let x = 4, y = top, height = 0;
  const marks = keys.map((key) => {
    const indent = key.curve ? 30 : 15, lines = wrap(key.name, width - indent - 8), length = indent + largest(lines.map(textWidth));
    if (x > 4 && x + length > width) [x, y, height] = [4, y + height, 0];
    const mark = [key.curve ? curve([[x, y + 9], [x + 25, y + 9]], key.colour, key.curve) : box(x, y + 4, 10, 10, key.colour), paragraph(x + indent, y + 13, lines)];
    [x, height] = [x + length + 16, Math.max(height, lines.length * LEADING + 3)];
    return mark;
  });
  return { marks: svg("g", { class: "keys" }, marks), end: y + height };
}

// `draw(x, y)` returns the marks.
function plot(width, height, across, up, draw, keys = []) {
  const top = 10, bottom = top + height, title = titleBeside(up.title, top, bottom);
  const left = title.width + largest([0, ...up.ticks.map((tick) => textWidth(up.format(tick)))]) + 8, right = width - 14;
  const x = (value) => left + across.share(value) * (right - left), y = (value) => bottom - up.share(value) * (bottom - top);
  const below = axisBelow(across, left, right, bottom, width), legendBelow = keysBelow(keys, below.end, width);
  return picture(width, legendBelow.end + 2, below.ticks.map((tick) => line(x(tick), top, x(tick), bottom)),
    up.ticks.map((tick) => [line(left, y(tick), right, y(tick)), label(left - 6, y(tick) + 4, up.format(tick), "end", { fill: SOFT })]),
    below.marks, title.marks, draw(x, y), legendBelow.marks);
}

// A row is {heading}, or {name, tip, parts: [{value, text, colour}]} with its parts one below the other.
function bars(width, rows, axis, keys = []) {
  const named = rows.filter((row) => row.parts), widest = (texts) => largest([0, ...texts.map(textWidth)]);
  const left = Math.min(widest(named.map((row) => row.name)) + 12, width * 0.46);
  const right = width - widest(named.flatMap((row) => row.parts.map((part) => part.text))) - 10;
  const x = (value) => left + Math.max(0, Math.min(axis.share(value), 1)) * (right - left);
  let y = 2;
  const marks = rows.map((row) => {
    const top = y, lines = wrap(row.heading ?? row.name, row.parts ? left - 11 : width * 0.9), thickness = row.parts?.length > 1 ? 13 : 15;
    const thick = thickness * (row.parts?.length ?? 0), height = Math.max(thick, lines.length * LEADING);
    y += height + 6;
    if (!row.parts) return paragraph(2, top + 13, lines, "start", { "font-weight": "bold" });
    return svg("g", { "data-tip": row.tip }, paragraph(left - 8, top + (height - lines.length * LEADING) / 2 + 11, lines, "end"), row.parts.map((part, i) => {
      const at = top + (height - thick) / 2 + i * thickness;
      return [box(left, at, x(part.value) - left, thickness - 1, part.colour), label(x(part.value) + 6, at + thickness / 2 + 3.5, part.text, "start", { fill: SOFT })];
    }));
  });
  const below = axisBelow(axis, left, right, y, width), legendBelow = keysBelow(keys, below.end, width);
  return picture(width, legendBelow.end + 2, marks, below.marks, legendBelow.marks);
}
const shareAxis = (title, high = 1) => linearAxis(`${title} (%)`, 0, high, (share) => number(100 * share));
const speedupAxis = (speedups) => linearAxis("speed-up (×)", 1, Math.max(largest(speedups), 1.2));

// From light to dark, readable in greyscale.
function heat(share) {
  const stops = [[255, 250, 215], [161, 218, 180], [65, 182, 196], [44, 127, 184], [37, 52, 148]];
  const at = Math.max(0, Math.min(share || 0, 0.9999)) * (stops.length - 1), i = Math.floor(at);
  return `rgb(${stops[i].map((low, c) => Math.round(low + (stops[i + 1][c] - low) * (at - i)))})`;
}

// As wide as a paper's column or page, whatever the screen, on white, with `conditions` under it.
function saveButton(title, conditions, draw, wide) {
  const save = () => {
    const width = wide ? WIDE_PAPER_WIDTH : PAPER_WIDTH, drawn = draw(width), top = Number(drawn.getAttribute("height"));
    const lines = wrap(conditions, width - 8), height = top + lines.length * LEADING + 8;
    const whole = picture(width, height, svg("title", {}, title), box(0, 0, width, height, "white"), [...drawn.childNodes], paragraph(4, top + 16, lines, "start", { fill: SOFT }));
    for (const mark of whole.querySelectorAll("[data-tip]")) mark.removeAttribute("data-tip");
    const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(whole)], { type: "image/svg+xml" }));
    html("a", { href, download: `${title}.svg` }).click();
  };
  return html("button", { class: "save", onclick: save }, "Save SVG");
}

// A card whose picture is `draw(width)`. `conditions` says what was held fixed.
function chartCard(title, note, conditions, draw, wide = false) {
  const holder = html("div", { class: "picture" });
  holder.fit = (width) => holder.replaceChildren(fill(draw(width), { "aria-label": title }, []));
  return card(title, note, holder, wide, saveButton(title, conditions, draw, wide));
}

// Draws each picture that is new, or whose width has changed.
function fitPictures() {
  const widths = [...document.querySelectorAll(".picture")].map((holder) => [holder, holder.clientWidth || PAPER_WIDTH]);
  for (const [holder, width] of widths.filter(([each, now]) => each.width !== now)) {
    holder.width = width;
    holder.fit(width);
  }
}
