// The Pareto front of any two numeric columns of a sweep.
const DIRECTIONS = ["least", "most"], EVERY_WORKLOAD = "all together", LABELLED_POINTS = 12;

// The rows that no other beats in both. A goal is {name, sign}, with 1 where less is better and -1 where more is.
function paretoFront(rows, goals) {
  const cost = (row, i) => goals[i].sign * row[goals[i].name], front = [];
  for (const row of [...rows].sort((a, b) => cost(a, 0) - cost(b, 0) || cost(a, 1) - cost(b, 1)))
    if (!front.length || cost(row, 1) < cost(front.at(-1), 1) || goals.every((_, i) => cost(row, i) === cost(front.at(-1), i))) front.push(row);
  return front;
}

function spanningAxis(rows, name) {
  const values = rows.map((row) => row[name]), low = smallest(values), high = largest(values), margin = (high - low || Math.abs(high) || 1) * 0.08;
  const unit = DATA.key_units[name] !== "bytes" ? 1 : high >= 2 ** 21 ? 2 ** 20 : 2 ** 10, title = unit > 1 ? `${name} (${unit > 1024 ? "MiB" : "KiB"})` : columnTitle(name);
  const axis = linearAxis(title, (low < 0 ? low - margin : Math.max(low - margin, 0)) / unit, (high + margin) / unit);
  return { title, share: (value) => axis.share(value / unit), ticks: axis.ticks.map((tick) => tick * unit), format: (tick) => (tick / unit).toLocaleString("en-US", { maximumSignificantDigits: 8 }) };
}

function paretoPlot(width, rows, goals, describe) {
  const front = paretoFront(rows, goals), onFront = new Set(front), [across, up] = goals.map((goal) => goal.name), labelled = front.length <= LABELLED_POINTS;
  const mark = (row, x, y) => dot(x(row[across]), y(row[up]), onFront.has(row) ? (labelled ? 8 : 4.5) : 3, onFront.has(row) ? PALETTE[1] : SOFT,
    `${describe(row)}\n${goals.map(({ name }) => `${name} ${setting(name, row[name])}`).join("\n")}`);
  // Nothing lies between two designs, so the front is a staircase.
  const stairs = front.flatMap((row, i) => [...(i ? [[row[across], front[i - 1][up]]] : []), [row[across], row[up]]]);
  return plot(width, 260, spanningAxis(rows, across), spanningAxis(rows, up), (x, y) => [rows.filter((row) => !onFront.has(row)).map((row) => mark(row, x, y)),
    curve(stairs.map((point) => [x(point[0]), y(point[1])]), PALETTE[1]), svg("g", { class: "front" }, front.map((row, i) => [mark(row, x, y),
      labelled && label(x(row[across]), y(row[up]) + 3.5, String(i + 1), "middle", { fill: "white", "font-size": 10, "pointer-events": "none" })]))],
  [{ name: `Pareto front: ${goals.map((goal) => `${DIRECTIONS[goal.sign > 0 ? 0 : 1]} ${goal.name}`).join(", ")}`, colour: PALETTE[1], curve: {} }, { name: "dominated", colour: SOFT },
    ...(labelled ? front.map((row, i) => ({ name: `${i + 1}: ${describe(row)}`, colour: PALETTE[1] })) : [])]);
}

function tradeOff({ good, moving, design, metrics, workloads, fixed }) {
  const body = html("div"), columns = [...metrics, ...moving.filter((name) => good.some((row) => typeof row[name] === "number"))];
  const usual = { x: ["area_mm2", "energy_j", ...design].find((name) => columns.includes(name) && levelsOf(good, name).length > 1) ?? columns.at(-1), y: "time_us" };
  const groups = workloads.size === 1 ? [] : design.length ? [...workloads.keys(), EVERY_WORKLOAD] : [EVERY_WORKLOAD];
  const draw = () => {
    const goals = ["x", "y"].map((side) => {
      const name = view.among(`pareto.${side}`, columns, usual[side]), direction = view.among(`best.${name}`, DIRECTIONS, /tflops|speedup|ipc|hit/.test(name) ? "most" : "least");
      return { name, sign: direction === "least" ? 1 : -1, menus: [choice(side === "y" ? "Pareto front of" : "and", `best.${name}`, DIRECTIONS, direction, draw), choice("", `pareto.${side}`, columns, name, draw)] };
    });
    const workload = view.among("pareto.for", groups), own = workloads.get(workload);
    const rows = (own ?? good).filter((row) => goals.every(({ name }) => typeof row[name] === "number")), estimated = goals.some(({ name }) => /area|energy|power/.test(name));
    body.replaceChildren(html("div", { class: "controls" }, goals[1].menus, goals[0].menus, groups.length > 1 && choice("for", "pareto.for", groups, workload, draw)),
      rows.length ? cards(chartCard(`Pareto front of ${goals[1].name} and ${goals[0].name}`, `No point beats one on the line in both.${estimated ? " Area and energy are estimates." : ""}`,
        [fixed, own && workload, rows.some((row) => row.sampled) && "sampled"].filter(Boolean).join(", "), (width) => paretoPlot(width, rows, goals, (row) => describePoint(row, own ? design : moving)), true))
        : html("p", {}, "No point has both results."));
  };
  draw();
  return body;
}
