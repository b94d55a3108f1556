// SVG charts. Their style is in attributes, so that a saved picture stands alone.
const picture = (width, height, ...content) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, "font-family": FONT, "font-size": 12, role: "img" }, content);
const label = (x, y, text, anchor = "start", more = {}) => svg("text", { x, y, "text-anchor": anchor, fill: INK, ...more }, text);
const line = (x1, y1, x2, y2, more = {}) => svg("line", { x1, y1, x2, y2, stroke: LINE, ...more });
const box = (x, y, width, height, colour, more = {}) => svg("rect", { x, y, width: Math.max(width, 0), height, fill: colour, ...more });
const curve = (points, colour, more = {}) =>
  svg("polyline", { points: points.join(" "), fill: "none", stroke: colour, "stroke-width": 2, "stroke-linejoin": "round", ...more });

function roundTicks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  return ticks;
}

// An axis maps a value to a share of its length.
const linearAxis = (title, low, high) =>
  ({ title, share: (value) => (value - low) / (high - low), ticks: roundTicks(low, high, 7), format: number });

function logAxis(title, low, high) {
  const ticks = [];
  for (let power = Math.ceil(Math.log10(low)); 10 ** power <= high; power++) ticks.push(10 ** power);
  return { title, share: (value) => Math.log(value / low) / Math.log(high / low), ticks, format: number };
}

// `draw(x, y)` returns the marks; `keys` are [name, colour] for a legend below them.
function plot(width, height, across, up, draw, keys = []) {
  const left = 60, right = width - 22, top = 12, bottom = height - 40;
  const x = (value) => left + across.share(value) * (right - left), y = (value) => bottom - up.share(value) * (bottom - top);
  let keyX = left, keyY = height + 10;
  const entries = keys.map(([name, colour]) => {
    const text = clip(name, Math.floor(width / 7.5)), length = 30 + 6.6 * text.length;
    if (keyX > left && keyX + length > width) [keyX, keyY] = [left, keyY + 17];
    keyX += length;
    return [box(keyX - length, keyY - 9, 10, 10, colour), label(keyX - length + 15, keyY, text)];
  });
  return picture(width, keys.length ? keyY + 6 : height,
    across.ticks.map((tick) => [line(x(tick), top, x(tick), bottom), label(x(tick), bottom + 16, across.format(tick), "middle", { fill: SOFT })]),
    up.ticks.map((tick) => [line(left, y(tick), right, y(tick)), label(left - 6, y(tick) + 4, up.format(tick), "end", { fill: SOFT })]),
    line(left, bottom, right, bottom, { stroke: SOFT }), label((left + right) / 2, height - 6, across.title, "middle"),
    label(0, 0, up.title, "middle", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }), draw(x, y), entries);
}

// A row is {name, tip, parts: [{value, text, colour}]}; its parts are drawn one below the other.
function bars(rows, full, width = 540) {
  const left = Math.min(24 + 6.3 * largest([0, ...rows.map((row) => row.name.length)]), 230), room = width - left - 110;
  let y = 0;
  const marks = rows.map((row) => {
    const thickness = row.parts.length > 1 ? 11 : 15, top = y, height = thickness * row.parts.length;
    y += height + 7;
    return svg("g", { "data-tip": row.tip }, label(left - 8, top + height / 2 + 4, clip(row.name, 36), "end"), row.parts.map((part, i) => {
      const length = Math.min(part.value / full, 1) * room || 0;
      return [box(left, top + i * thickness, length, thickness - 1, part.colour, { rx: 2 }),
        label(left + length + 6, top + (i + 0.5) * thickness + 3.5, part.text, "start", { fill: SOFT, "font-size": 11 })];
    }));
  });
  return picture(width, y, marks);
}

// From light to dark, readable in greyscale.
function heat(share) {
  const stops = [[255, 250, 215], [161, 218, 180], [65, 182, 196], [44, 127, 184], [37, 52, 148]];
  const at = Math.max(0, Math.min(share || 0, 0.9999)) * (stops.length - 1), i = Math.floor(at);
  return `rgb(${stops[i].map((low, c) => Math.round(low + (stops[i + 1][c] - low) * (at - i)))})`;
}
