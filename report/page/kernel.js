// The pictures of one kernel.
const STALL_COLOURS = {
  selected: "#1c2430", barrier: "#e9b8d3", branch_resolving: "#b9a48f", dispatch_stall: "#c9c97a", drain: "#c4c4c4",
  gmma: "#8fd3bb", imc_miss: "#d9c2a0", lg_throttle: "#ee9b6b", long_scoreboard: "#a9d0ec", math_pipe_throttle: "#5fbf9f",
  membar: "#c78fb0", mio_throttle: "#f3cd7a", no_instruction: "#b7a3d6", not_selected: "#9aa5b4", short_scoreboard: "#f6dfa8",
  sleeping: "#e6e9ee", wait: "#cfd5de",
};
const stallColour = (name) => STALL_COLOURS[name] ?? SOFT;
const SECTOR = 32;

function stallShares(kernel) {
  const { warp_instructions: issued, warp_cycles: total } = kernel.counters;
  return Object.fromEntries(Object.keys(DATA.stalls).map((name) => [name, ((kernel[`stall_${name}`] ?? 1) * issued) / total || 0]));
}

function diagnosis(run, kernel) {
  const [unit, share] = ranked(kernel.utilisation)[0];
  const [stall, waiting] = ranked(stallShares(kernel)).find(([name]) => name !== "selected");
  const busiest = `the ${DATA.units[unit]}, busy ${percent(share)} of the time`;
  const sms = run.config?.["sm.count"], launch = kernel.launch_cycles / kernel.cycles;
  if (share >= 0.6) return `limited by ${busiest}`;
  if (launch >= 0.5) return `limited by its launch, which takes ${percent(launch)} of the time`;
  if (kernel.counters.ctas < sms / 2) return `too small for the GPU, with work for ${kernel.counters.ctas} of its ${sms} SMs`;
  return `held up more by waiting than by any unit: the busiest is ${busiest}, and warps spend ${percent(waiting)} of theirs in ${stall} (${DATA.stalls[stall]})`;
}

// The work, and the rate at which the pipe that does it would go if it never rested.
function arithmetic(kernel) {
  const counters = kernel.counters;
  const [pipe, count] = counters.tensor_fmas ? ["tensor", counters.tensor_fmas] : ranked({ fp32: counters.fp32_operations, fp64: counters.fp64_operations })[0];
  const rate = (2e-6 * count) / kernel.time_us;
  return { pipe, operations: 2 * count, rate, peak: rate / kernel.utilisation[pipe] };
}

function roofline(run, kernel) {
  const { pipe, operations, rate, peak } = arithmetic(kernel), counters = kernel.counters;
  if (!operations || !Number.isFinite(peak)) return card("Roofline", "This kernel does no floating-point or tensor work.");
  const l2Peak = run.config && run.config["l2.slices"] * run.config["l2.slice_bytes"] * run.config["l2.clock_mhz"] * 1e6;
  const levels = [
    ["DRAM", SECTOR * (counters.dram_read_sectors + counters.dram_write_sectors), run.dram_peak_bytes_per_second, PALETTE[1]],
    ["L2", SECTOR * (counters.l2_read_sectors + counters.l2_write_sectors), l2Peak, PALETTE[0]],
  ].filter((level) => level[2]).map(([name, moved, speed, colour]) => ({ name, speed, colour, ridge: (peak * 1e12) / speed, intensity: moved && operations / moved }));
  // A level with next to no traffic would stretch the axis and say nothing.
  for (const level of levels) if (level.intensity > 300 * level.ridge) level.intensity = 0;
  const marks = levels.flatMap((level) => [level.ridge, level.intensity || level.ridge]);
  if (!marks.length) return card("Roofline", "This result does not hold the GPU's bandwidths.");
  const low = smallest(marks) / 12, high = largest(marks) * 6, floor = Math.min(rate / 4, peak / 40);
  return card("Roofline", `The flat roof is the ${DATA.units[pipe]} at this clock and instruction mix.`,
    plot(540, 270, logAxis("operations per byte", low, high), logAxis("tera-operations per second", floor, peak * 2.5), (x, y) => [
      levels.map(({ ridge, colour }) => {
        const start = Math.max(low, (ridge * floor) / peak);
        return curve([[x(start), y((peak * start) / ridge)], [x(ridge), y(peak)]], colour);
      }),
      curve([[x(smallest(levels.map((level) => level.ridge))), y(peak)], [x(high), y(peak)]], INK), label(x(high), y(peak) - 8, `peak ${number(peak)}`, "end"),
      levels.filter((level) => level.intensity).map(({ name, intensity, colour }) => svg("circle",
        { cx: x(intensity), cy: y(rate), r: 6, fill: colour, stroke: "white", "data-tip": `${number(rate)} Top/s at ${number(intensity)} per byte of ${name}` })),
    ], levels.map((level) => [`${level.name}, ${bytes(level.speed)}/s${level.intensity ? "" : " (hardly used)"}`, level.colour])));
}

function hierarchy(kernel) {
  const { counters: c, utilisation: u } = kernel;
  const hits = (part, whole, what = "hits") => (whole ? `, ${percent(part / whole)} ${what}` : "");
  const inward = c.l2_read_sectors + c.merged_sectors + c.multicast_sectors;
  const levels = [
    ["Registers and cores", `issue ${percent(u.issue)}, tensor ${percent(u.tensor)}`, Math.max(u.issue, u.tensor)],
    ["L1 and shared memory", `${percent(u.shared)} busy${hits(c.l1_read_hits, c.l1_read_sectors)}`, u.shared],
    ["GPCs", `${bytes(SECTOR * (c.merged_sectors + c.multicast_sectors))} merged or multicast`, Math.max(u.gpc_read, u.gpc_write)],
    ["L2", `${percent(u.l2)} busy${hits(c.l2_read_sector_hits, c.l2_read_sectors)}${c.l2_fabric_sectors ? `, fabric ${percent(u.fabric)}` : ""}`, u.l2],
    ["DRAM", `${percent(u.dram)} busy${hits(c.dram_row_hits, c.dram_row_hits + c.dram_row_misses, "row hits")}`, u.dram],
  ];
  const dram = c.dram_read_sectors + c.dram_write_sectors || 1, written = c.l2_write_sectors + c.l2_atomic_sectors;
  const links = [
    [[4 * (c.shared_wavefronts + c.tensor_operand_wavefronts) + c.l1_read_sectors, u.shared], [c.l1_write_sectors, null]],
    [[inward, u.sm_read], [written, u.sm_write]],
    [[c.l2_read_sectors, u.gpc_read], [written, u.gpc_write]],
    [[c.dram_read_sectors, (u.dram * c.dram_read_sectors) / dram], [c.dram_write_sectors, (u.dram * c.dram_write_sectors) / dram]],
  ];
  const arrow = ([sectors, share], top, up) => {
    const x = up ? 245 : 295, half = 1.5 + 8 * Math.min(share ?? 0, 1), [tail, neck, tip] = up ? [top + 35, top + 13, top + 2] : [top + 2, top + 24, top + 35];
    const text = sectors ? `${bytes(SECTOR * sectors)} · ${bytes((SECTOR * sectors * 1e6) / kernel.time_us)}/s${share == null ? "" : ` · ${percent(share)}`}` : "none";
    const points = [[x - half, tail], [x - half, neck], [x - half - 5, neck], [x, tip], [x + half + 5, neck], [x + half, neck], [x + half, tail]];
    return [svg("polygon", { points: points.join(" "), fill: sectors ? PALETTE[up ? 0 : 1] : LINE }), label(up ? x - 22 : x + 22, top + 23, text, up ? "end" : "start")];
  };
  return card("Memory hierarchy", "Bytes, rate and utilisation of each link: reads go up, and writes go down.", picture(540, 296,
    levels.map(([name, text, share], i) => [box(70, 66 * i + 1, 400, 29, "#f0f3f7", { rx: 4, stroke: LINE }), box(70, 66 * i + 1, 400 * Math.min(share, 1), 29, "#c5e3d8", { rx: 4 }),
      label(80, 66 * i + 20, name, "start", { "font-weight": "bold" }), label(460, 66 * i + 20, text, "end")]),
    links.map(([read, write], i) => [arrow(read, 66 * i + 30, true), arrow(write, 66 * i + 30, false)])));
}

const shareBars = (shares, meanings, colour) => bars(ranked(shares).filter(([, share], i) => i < 4 || (i < 9 && share >= 0.002))
  .map(([name, value]) => ({ name, tip: meanings[name], parts: [{ value, text: percent(value), colour: colour(name) }] })), 1);

function overTime(kernel) {
  const { end_cycle: ends, ...units } = kernel.detail.activity;
  const shown = distinct([...ranked(kernel.utilisation).slice(0, 4).map(([name]) => name), "l2", "dram"]).filter((name) => largest(units[name]) > 0);
  // Work is counted when it is booked, so single samples overshoot; a few together do not.
  const group = Math.ceil(ends.length / 50), slices = [];
  for (let i = 0; i < ends.length; i += group) slices.push([i, Math.min(i + group, ends.length)]);
  const start = (i) => ends[i - 1] ?? 0;
  const mean = (values, [from, to]) => sum(values.slice(from, to).map((value, i) => value * (ends[from + i] - start(from + i)))) / (start(to) - start(from)) / 10;
  const peak = largest(shown.flatMap((name) => slices.map((slice) => mean(units[name], slice))));
  return card("Utilisation over time", `All SMs together.${sampleNote(kernel)}`,
    plot(1120, 210, linearAxis("cycle", 0, ends.at(-1)), linearAxis("% busy", 0, [1, 5, 20].find((top) => peak <= top) ?? 100), (x, y) => shown.map((name, i) =>
      curve(slices.map((slice) => [x((start(slice[0]) + start(slice[1])) / 2), y(Math.min(mean(units[name], slice), 100))]), PALETTE[i], { "data-tip": DATA.units[name] })),
    shown.map((name, i) => [DATA.units[name], PALETTE[i]])), true);
}

const sampleNote = (kernel) => (kernel.sampled ? " The kernel was sampled: this is a sample that was simulated, and --exact shows all of it." : "");

function listing(kernel) {
  const { instructions, stall_names: names } = kernel.detail;
  const rows = instructions.filter((row) => row.stalls[0]).map((row) => ({ ...row, time: sum(row.stalls) }));
  const total = sum(rows.map((row) => row.time)), most = largest(rows.map((row) => row.time));
  const reason = (row) => names[row.stalls.indexOf(largest(row.stalls))];
  const stack = (row) => html("div", { class: "stack" }, row.stalls.map((cycles, i) => cycles / most > 0.002 &&
    html("span", { style: `width:${(100 * cycles) / most}%;background:${stallColour(names[i])}`, "data-tip": `${names[i]}: ${number(cycles / row.stalls[0])} cycles each time` })));
  const source = (row) => html("span", { "data-tip": row.inlined_at && `inlined at ${row.inlined_at}` },
    row.file ? `${row.file.split("/").at(-1)}:${row.line}` : row.line);
  return card("Instructions", `The time that warps spent waiting to issue each instruction that ran.${sampleNote(kernel)}`, table([
    { name: "pc", value: (row) => row.pc, show: (row) => html("code", {}, row.pc.toString(16).padStart(4, "0")) },
    ...(rows.some((row) => row.line) ? [{ name: "line", value: (row) => row.line, show: source }] : []),
    { name: "SASS", value: (row) => row.text, show: (row) => html("code", {}, row.text) },
    { name: "issued", value: (row) => row.stalls[0] },
    { name: "warp time", value: (row) => row.time, show: (row) => percent(row.time / total) },
    { name: "by reason", value: (row) => row.time, show: stack },
    { name: "mostly", value: reason },
  ], rows), true);
}
