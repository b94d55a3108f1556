// The page of a sweep. The columns before the first result are its parameters.
const MOST_CURVES = PALETTE.length, MOST_RANKINGS = 24, MOST_WARNINGS = 20;
// Parameters that change the work, and not how it is done.
const WORK = ["workload", "m", "n", "k", "batch", "type", "sparse"];
const COLUMN_TITLES = { time_us: "time (µs)", cycles: "time (cycles)", clock_mhz: "clock (MHz)", clock: "clock (MHz)", tflops: "rate (TFLOP/s)", peak_tflops: "peak rate (TFLOP/s)",
  energy_j: "energy (J)", power_w: "power (W)", area_mm2: "area (mm²)", dram_bytes: "DRAM traffic (bytes)", speedup: "speed-up (×)", ipc: "IPC (instructions/cycle)",
  l1_hit_rate: "L1 hit rate (0 to 1)", l2_hit_rate: "L2 hit rate (0 to 1)", warp_instructions: "warp instructions" };

function columnTitle(name) {
  if (Object.hasOwn(COLUMN_TITLES, name)) return COLUMN_TITLES[name];
  if (name.startsWith("util_")) return `${DATA.units[name.slice(5)] ?? name}, time busy (0 to 1)`;
  // Sizes carry their own units.
  return Object.hasOwn(DATA.key_units, name) && DATA.key_units[name] !== "bytes" ? `${name} (${DATA.key_units[name]})` : name;
}

function levelsOf(rows, name) {
  const values = distinct(rows.map((row) => row[name]));
  return values.every((value) => typeof value === "number") ? values.sort((a, b) => a - b) : values;
}

function describeValue(name, value) {
  if (["gpu", "workload", "doubled"].includes(name)) return value;
  const unit = name === "clock" ? "MHz" : DATA.key_units[name];
  return `${name} ${setting(name, value)}${unit && unit !== "bytes" && typeof value === "number" ? ` ${unit}` : ""}`;
}
const describePoint = (row, names) => names.filter((name) => row[name] != null).map((name) => describeValue(name, row[name])).join(", ");

// Keys that move together are one parameter, named after all of them. The values of the first tell its levels apart.
function parametersOf(rows, names) {
  const count = (...keys) => new Set(rows.map((row) => keys.map((key) => row[key]).join("\n"))).size, groups = [];
  for (const name of names.filter((each) => count(each) > 1).sort((a, b) => count(b) - count(a))) {
    const group = groups.find(([first]) => count(first, name) === count(first));
    if (group) group.push(name);
    else groups.push([name]);
  }
  return groups.map((keys) => {
    const examples = groupBy(rows, (row) => row[keys[0]]), example = (level) => examples.get(level)[0];
    return { keys, key: keys[0], name: keys.join(" with "), title: keys.map(columnTitle).join(" / "), levels: levelsOf(rows, keys[0]), toString: () => keys[0],
      format: (level) => keys.map((key) => setting(key, example(level)[key])).join(" / "), describe: (level) => describePoint(example(level), keys) };
  });
}

function parameterAxis({ title, levels, format }, evenly = false) {
  const [low, high] = [levels[0], levels.at(-1)], numeric = !evenly && levels.every((value) => typeof value === "number");
  const geometric = numeric && low > 0 && levels.length > 2 && Math.abs(levels[1] / low - high / levels.at(-2)) < 1e-6;
  const share = numeric ? (geometric ? logAxis : linearAxis)(title, low, high).share : (value) => (levels.indexOf(value) + 0.5) / levels.length;
  return { title, share, ticks: levels, format, wraps: true };
}

function curvesCard(rows, { metric, across, by }, held) {
  const groups = by ? by.levels : [null], shown = groups.slice(0, MOST_CURVES), axis = parameterAxis(across);
  const members = (group) => rows.filter((row) => !by || row[by.key] === group).sort((a, b) => axis.share(a[across.key]) - axis.share(b[across.key]));
  return chartCard(`${metric} against ${across.name}`, groups.length > shown.length ? `The first ${MOST_CURVES} of ${groups.length} curves.` : "", held, (width) =>
    plot(width, 250, axis, linearAxis(columnTitle(metric), 0, 1.08 * largest(rows.map((row) => row[metric])) || 1), (x, y) => shown.map((group, i) => [
      curve(members(group).map((row) => [x(row[across.key]), y(row[metric])]), PALETTE[i], dashed(i)),
      members(group).map((row) => dot(x(row[across.key]), y(row[metric]), 3.5, PALETTE[i], `${describePoint(row, [...across.keys, ...(by?.keys ?? [])])}\n${metric} ${number(row[metric])}\n${row.design ?? ""}`)),
    ]), by ? shown.map((group, i) => ({ name: by.describe(group), colour: PALETTE[i], curve: dashed(i) })) : []), !by);
}

function heatMap(width, rows, { metric, across, by }) {
  const values = rows.map((row) => row[metric]), low = smallest(values), high = largest(values);
  const height = Math.min(90, 260 / by.levels.length), bottom = height * by.levels.length + 8, title = titleBeside(by.title, 0, bottom);
  const names = by.levels.map((level) => wrap(by.format(level), width / 4)), every = Math.ceil((LEADING * largest(names.map((lines) => lines.length))) / height);
  const left = title.width + largest(names.flat().map(textWidth)) + 8, cell = (width - 2 - left) / across.levels.length;
  const below = axisBelow(parameterAxis(across, true), left, width - 2, bottom, width), steps = low < high ? [0, 0.25, 0.5, 0.75, 1] : [0];
  const caption = wrap(columnTitle(metric), width - 8), scale = keysBelow(steps.map((share) => ({ name: number(low + share * (high - low)), colour: heat(share) })), below.end + caption.length * LEADING + 4, width);
  return picture(width, scale.end + 2, rows.map((row) => {
    const x = left + cell * across.levels.indexOf(row[across.key]), y = bottom - height * (by.levels.indexOf(row[by.key]) + 1), share = (row[metric] - low) / (high - low), text = number(row[metric]);
    return svg("g", { "data-tip": `${describePoint(row, [...across.keys, ...by.keys])}\n${metric} ${text}` }, box(x, y, cell * 0.98, height * 0.97, heat(share)),
      cell > textWidth(text) + 4 && height > 14 && label(x + cell / 2, y + height / 2 + 4, text, "middle", { fill: share > 0.6 ? "white" : "black" }));
  }), names.map((lines, i) => i % every === 0 && paragraph(left - 6, bottom - height * (i + 0.5) + 4 - ((lines.length - 1) * LEADING) / 2, lines, "end", { fill: SOFT })),
  below.marks, title.marks, paragraph(4, below.end + LEADING, caption), scale.marks);
}

// Two parameters are drawn, and each of the others is held at a chosen value.
function explorer({ good, varied, metrics, fixed }) {
  const body = html("div"), nameOf = (parameter) => parameter.name;
  const draw = () => {
    const metric = view.among("show", metrics), across = view.among("against", varied), rest = varied.filter((other) => other !== across), by = view.among("each", rest);
    const held = rest.filter((other) => other !== by).map((other) => [other, view.among(`hold.${other.key}`, other.levels)]);
    const chosen = good.filter((row) => typeof row[metric] === "number" && held.every(([other, level]) => row[other.key] === level));
    const conditions = [fixed, ...held.map(([other, level]) => other.describe(level)), chosen.some((row) => row.sampled) && "sampled"].filter(Boolean).join(", "), state = { metric, across, by };
    body.replaceChildren(html("div", { class: "controls" }, choice("Show", "show", metrics, metric, draw), choice("against", "against", varied, across, draw, nameOf),
      by && choice("for each", "each", rest, by, draw, nameOf), held.map(([other, level]) => choice(other.name, `hold.${other.key}`, other.levels, level, draw, other.format))),
    chosen.length ? cards(curvesCard(chosen, state, conditions), by && chartCard(`${metric} by ${across.name} and ${by.name}`, "A gap is a point that failed.", conditions, (width) => heatMap(width, chosen, state)))
      : html("p", {}, "No point with these values has this result."));
  };
  draw();
  return body;
}

function rankings({ good, parameters }) {
  const groups = groupBy(good.filter((row) => row.doubled !== "nothing" && row.speedup), (row) => describePoint(row, parameters.filter((name) => name !== "doubled")));
  return cards([...groups].slice(0, MOST_RANKINGS).map(([name, rows]) => chartCard("Speed-up if one resource is doubled", name, name, (width) =>
    bars(width, rows.map((row) => ({ name: row.doubled, parts: [{ value: row.speedup, text: `${row.speedup.toFixed(2)}×`, colour: PALETTE[0] }] })), speedupAxis([2, ...rows.map((row) => row.speedup)])))));
}

// Times compare only between points that do the same work.
function bestPoints({ workloads, design }) {
  const bests = [...workloads].filter(([, rows]) => rows.length > 1).map(([name, rows]) => {
    const best = rows.reduce((a, b) => (b.time_us < a.time_us ? b : a));
    return { name, point: describePoint(best, design), time: best.time_us, gain: largest(rows.map((row) => row.time_us)) / best.time_us };
  });
  if (!bests.length) return [workloads.size > 1 ? "Each point is another workload, so none is the best." : "One point has a result."];
  if (workloads.size === 1) return [`The best point is ${bests[0].point}: ${duration(bests[0].time)}, ${bests[0].gain.toFixed(2)}× as fast as the worst.`];
  return [`Each of the ${number(workloads.size)} workloads has its own best point, up to ${largest(bests.map((best) => best.gain)).toFixed(2)}× as fast as its worst.`,
    cards(card("The best point of each workload", "", table("best", [{ name: "workload", value: (best) => best.name, class: "name" }, { name: "fastest at", value: (best) => best.point, class: "name" },
      { name: "time (µs)", value: (best) => best.time }, { name: "over the worst", value: (best) => best.gain, show: (best) => `${best.gain.toFixed(2)}×` }], bests), true))];
}

function readSweep(rows) {
  const names = Object.keys(rows[0]), results = names.slice(names.findIndex((name) => ["speedup", "cycles", "time_us"].includes(name)));
  const parameters = names.filter((name) => !results.includes(name)), good = rows.filter((row) => typeof row.time_us === "number");
  const moving = parameters.filter((name) => levelsOf(rows, name).length > 1), work = moving.filter((name) => WORK.includes(name));
  return { good, results, parameters, moving, varied: parametersOf(good, parameters), design: moving.filter((name) => !work.includes(name)),
    workloads: groupBy(good, (row) => describePoint(row, work)), fixed: describePoint(rows[0], parameters.filter((name) => !moving.includes(name))),
    metrics: distinct(["speedup", ...(good.every((row) => row.tflops) ? ["tflops"] : []), "time_us", ...results]).filter((name) => good.some((row) => typeof row[name] === "number")) };
}

function sweepPage(rows) {
  const sweep = readSweep(rows), { good, varied, metrics } = sweep, ranks = sweep.parameters.includes("doubled");
  const [verdictText, bestCard] = good.length ? bestPoints(sweep) : ["Every point failed."];
  const columns = distinct([...sweep.moving, ...metrics.slice(0, 1), ...(good.length < rows.length ? ["error"] : []), ...sweep.results]).filter((name) => rows.some((row) => row[name] != null));
  const warnings = distinct(rows.flatMap((row) => String(row.warnings ?? "").split(" | "))).filter(Boolean);
  if (warnings.length > MOST_WARNINGS) warnings.splice(MOST_WARNINGS, Infinity, "The table has the rest, with their points.");
  return [heading(`A sweep of ${number(rows.length)} point${rows.length > 1 ? "s" : ""}`, sweep.fixed, verdictText, warnings,
    [...varied.map((parameter) => [number(parameter.levels.length), `values of ${parameter.name}`]), good.length < rows.length && [number(rows.length - good.length), "failed"]]),
  ranks ? rankings(sweep) : varied.length > 0 && explorer(sweep), bestCard, !ranks && good.length > 1 && tradeOff(sweep),
  cards(card("All points", "Choose a column to sort by it.", table("points", columns.map((name) => ({ name, value: (row) => row[name], show: (row) => setting(name, row[name]) })), rows), true))];
}
