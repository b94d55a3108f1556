// The page of a sweep. The columns before the first result are its parameters.
const MOST_CURVES = PALETTE.length, MOST_RANKINGS = 24;

function levelsOf(rows, name) {
  const values = distinct(rows.map((row) => row[name]));
  return values.every((value) => typeof value === "number") ? values.sort((a, b) => a - b) : values;
}

function parameterAxis(name, levels) {
  const [low, high] = [levels[0], levels.at(-1)], numeric = levels.length > 1 && levels.every((value) => typeof value === "number");
  const geometric = numeric && low > 0 && levels.length > 2 && Math.abs(levels[1] / low - high / levels.at(-2)) < 1e-6;
  const axis = !numeric ? { share: (value) => (levels.indexOf(value) + 0.5) / levels.length } : (geometric ? logAxis : linearAxis)(name, low, high);
  const ticks = [];
  for (const value of levels) if (!ticks.length || axis.share(value) - axis.share(ticks.at(-1)) > 0.1) ticks.push(value);
  return { title: name, share: axis.share, ticks, format: (value) => clip(setting(name, value), Math.max(9, Math.floor(70 / ticks.length))) };
}

const describePoint = (row, names) => names.map((name) => (["gpu", "workload", "doubled"].includes(name) ? row[name] : `${name} ${setting(name, row[name])}`)).join(", ");

function curves(rows, { metric, across, by }) {
  const levels = levelsOf(rows, across), groups = by ? levelsOf(rows, by) : [null], shown = groups.slice(0, MOST_CURVES);
  const members = (group) => rows.filter((row) => !by || row[by] === group).sort((a, b) => levels.indexOf(a[across]) - levels.indexOf(b[across]));
  return card(`${metric} against ${across}`, groups.length > shown.length ? `The first ${MOST_CURVES} of ${groups.length} curves.` : "",
    plot(540, 310, parameterAxis(across, levels), linearAxis(metric, 0, 1.08 * largest(rows.map((row) => row[metric])) || 1), (x, y) => shown.map((group, i) => [
      curve(members(group).map((row) => [x(row[across]), y(row[metric])]), PALETTE[i]),
      members(group).map((row) => svg("circle", { cx: x(row[across]), cy: y(row[metric]), r: 3.5, fill: PALETTE[i],
        "data-tip": `${describePoint(row, by ? [across, by] : [across])}\n${metric} ${number(row[metric])}\n${row.design ?? ""}` })),
    ]), by ? shown.map((group, i) => [describePoint({ [by]: group }, [by]), PALETTE[i]]) : []));
}

function heatMap(rows, { metric, across, by }) {
  const columns = levelsOf(rows, across), lines = levelsOf(rows, by), values = rows.map((row) => row[metric]);
  const low = smallest(values), high = largest(values), left = 120, width = 410 / columns.length, height = Math.min(90, 270 / lines.length), bottom = height * lines.length;
  const every = (levels, room) => levels.map((value, i) => [value, i]).filter(([, i]) => i % Math.ceil(room) === 0);
  return card(`${metric} by ${across} and ${by}`, `From ${number(low)} (light) to ${number(high)} (dark). A gap is a point that failed.`, picture(540, bottom + 42,
    rows.map((row) => {
      const x = left + width * columns.indexOf(row[across]), y = bottom - height * (lines.indexOf(row[by]) + 1), share = (row[metric] - low) / (high - low);
      return svg("g", { "data-tip": `${describePoint(row, [across, by])}\n${metric} ${number(row[metric])}` }, box(x, y, width * 0.98, height * 0.97, heat(share)),
        width > 36 && height > 14 && label(x + width / 2, y + height / 2 + 4, number(row[metric]), "middle", { fill: share > 0.6 ? "white" : INK }));
    }),
    every(columns, 48 / width).map(([value, i]) => label(left + width * (i + 0.5), bottom + 15, clip(setting(across, value), Math.max(8, Math.floor(width / 6))), "middle", { fill: SOFT })),
    every(lines, 14 / height).map(([value, i]) => label(left - 6, bottom - height * (i + 0.5) + 4, clip(setting(by, value), 15), "end", { fill: SOFT })),
    label(left + 205, bottom + 36, across, "middle"), label(0, 0, by, "middle", { transform: `translate(12 ${bottom / 2}) rotate(-90)` })));
}

// Two parameters are drawn, and each of the others is held at a chosen value.
function explorer(rows, varied, metrics) {
  const body = html("div"), order = [...varied].sort((a, b) => levelsOf(rows, b).length - levelsOf(rows, a).length);
  const state = { metric: metrics[0], across: order[0], by: order[1] }, held = new Map(varied.map((name) => [name, rows[0][name]]));
  const draw = () => {
    if (state.by === state.across) state.by = order.find((name) => name !== state.across);
    const others = varied.filter((name) => name !== state.across && name !== state.by);
    const chosen = rows.filter((row) => typeof row[state.metric] === "number" && others.every((name) => row[name] === held.get(name)));
    const pick = (name, options, key) => choice(name, options, state[key], (value) => {
      state[key] = value;
      draw();
    });
    const hold = (name) => choice(name, levelsOf(rows, name).map((value) => setting(name, value)), setting(name, held.get(name)), (text) => {
      held.set(name, levelsOf(rows, name).find((value) => setting(name, value) === text));
      draw();
    });
    body.replaceChildren(html("div", { class: "controls" }, pick("Show", metrics, "metric"), pick("against", varied, "across"),
      state.by && pick("for each", varied.filter((name) => name !== state.across), "by"), others.map(hold)),
    chosen.length ? cards(curves(chosen, state), state.by && heatMap(chosen, state)) : html("p", {}, "No point with these values has this result."));
  };
  draw();
  return body;
}

// The rows that no other beats in both; `signs` is 1 where less is better and -1 where more is.
function paretoFront(rows, names, signs) {
  const cost = (row, i) => signs[i] * row[names[i]], front = [];
  for (const row of [...rows].sort((a, b) => cost(a, 0) - cost(b, 0) || cost(a, 1) - cost(b, 1))) {
    if (!front.length || cost(row, 1) < cost(front.at(-1), 1)) front.push(row);
  }
  return front;
}

function tradeOff(rows, parameters, metrics) {
  const body = html("div"), workloads = levelsOf(rows, "workload");
  const moves = (name) => metrics.includes(name) && levelsOf(rows, name).length > 1;
  const state = { x: ["area_mm2", "energy_j"].find(moves) ?? metrics.at(-1), y: "time_us", workload: workloads[0] };
  const draw = () => {
    const names = [state.x, state.y], signs = names.map((name) => (/tflops|speedup|ipc|hit|clock/.test(name) ? -1 : 1));
    const shown = rows.filter((row) => row.workload === state.workload && names.every((name) => typeof row[name] === "number"));
    const front = paretoFront(shown, names, signs), onFront = new Set(front);
    const axis = (name) => linearAxis(name, 0, 1.08 * largest(shown.map((row) => row[name])) || 1);
    const pick = (name, options, key) => choice(name, options, state[key], (value) => {
      state[key] = value;
      draw();
    });
    body.replaceChildren(html("div", { class: "controls" }, pick("Pareto front of", metrics, "y"), pick("and", metrics, "x"), workloads.length > 1 && pick("for", workloads, "workload")),
      cards(card(`Pareto front of ${state.y} and ${state.x}`,
        `No point has ${names.map((name, i) => `${signs[i] > 0 ? "less" : "more"} ${name}`).join(" and ")} than one of the ${front.length} on the line. Area and energy are estimates.`,
        plot(540, 310, axis(state.x), axis(state.y), (x, y) => [curve(front.map((row) => [x(row[state.x]), y(row[state.y])]), PALETTE[1]),
          shown.map((row) => svg("circle", { cx: x(row[state.x]), cy: y(row[state.y]), r: onFront.has(row) ? 4.5 : 3, fill: onFront.has(row) ? PALETTE[1] : SOFT,
            "data-tip": `${describePoint(row, parameters)}\n${names.map((name) => `${name} ${number(row[name])}`).join("\n")}` }))], []))));
  };
  draw();
  return body;
}

function rankings(rows, parameters) {
  const groups = new Map();
  for (const row of rows.filter((other) => other.doubled !== "nothing" && other.speedup)) {
    const name = describePoint(row, parameters.filter((other) => other !== "doubled"));
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push({ name: row.doubled, parts: [{ value: row.speedup - 1, text: `${row.speedup.toFixed(2)}×`, colour: PALETTE[0] }] });
  }
  return cards([...groups].slice(0, MOST_RANKINGS).map(([name, entries]) => card("Speed-up if one resource is doubled", name, bars(entries, 1))));
}

// Keys that move together are one parameter: the first stands for the rest.
function independent(rows, names) {
  const count = (...keys) => distinct(rows.map((row) => JSON.stringify(keys.map((key) => row[key])))).length;
  return names.filter((name, i) => count(name) > 1 && !names.slice(0, i).some((other) => count(other, name) === count(other)));
}

function sweepPage(rows) {
  const names = Object.keys(rows[0]), results = names.slice(names.findIndex((name) => ["speedup", "cycles", "time_us"].includes(name)));
  const parameters = names.filter((name) => !results.includes(name)), varied = independent(rows, parameters);
  const good = rows.filter((row) => typeof row.time_us === "number"), ranks = names.includes("doubled");
  const metrics = distinct(["speedup", ...(good.every((row) => row.tflops) ? ["tflops"] : []), "time_us", ...results]).filter((name) => good.some((row) => typeof row[name] === "number"));
  const score = (row) => (metrics[0] === "time_us" ? -row.time_us : row[metrics[0]]), best = good.length && good.reduce((a, b) => (score(b) > score(a) ? b : a));
  const range = (name) => `${number(smallest(good.map((row) => row[name] ?? Infinity)))} to ${number(largest(good.map((row) => row[name])))}`;
  const shown = parameters.filter((name) => levelsOf(rows, name).length > 1);
  const columns = distinct([...shown, ...metrics.slice(0, 1), ...(good.length < rows.length ? ["error"] : []), ...results]).filter((name) => rows.some((row) => row[name] != null));
  return [heading(`A sweep of ${number(rows.length)} points`, describePoint(rows[0], parameters.filter((name) => !shown.includes(name))),
    best ? `${metrics[0]} ranges from ${range(metrics[0])}; the best point is ${describePoint(best, shown) || "the only one"}.` : "Every point failed.",
    [...shown.map((name) => [number(levelsOf(rows, name).length), `values of ${name}`]), good.length < rows.length && [number(rows.length - good.length), "failed"]]),
  best && ranks ? rankings(good, parameters) : !!best && varied.length > 0 && explorer(good, varied, metrics),
  !ranks && good.length > 1 && metrics.length > 1 && tradeOff(good, shown, metrics),
  cards(card("All points", "Click a column to sort by it.", table(columns.map((name) => ({ name, value: (row) => row[name], show: (row) => setting(name, row[name]) })), rows), true),
    warningsCard(distinct(rows.flatMap((row) => String(row.warnings ?? "").split(" | "))).filter(Boolean).slice(0, 20)))];
}
