// The pictures of one kernel.
const STALL_COLOURS = {
  selected: "#3b4a63", barrier: "#e9b8d3", branch_resolving: "#b9a48f", dispatch_stall: "#c9c97a", drain: "#c4c4c4",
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

// For results of the first release, which counted every FP32 or FP64 instruction as a multiply-add.
function rooflineFromCounters(run, kernel) {
  const c = kernel.counters, [pipe, count] = ranked({ tensor: c.tensor_fmas, fp32: c.fp32_operations, fp64: c.fp64_operations })[0], rate = (2e6 * count) / kernel.time_us;
  return { pipe, flops: 2 * count, flops_per_second: rate, peak_flops_per_second: rate / kernel.utilisation[pipe],
    dram: { bytes: SECTOR * (c.dram_read_sectors + c.dram_write_sectors), peak_bytes_per_second: run.dram_peak_bytes_per_second } };
}

function rooflineCard(run, kernel, conditions) {
  const roofline = kernel.roofline ?? rooflineFromCounters(run, kernel), rate = roofline.flops_per_second / 1e12, peak = roofline.peak_flops_per_second / 1e12;
  const levels = [["DRAM", roofline.dram, PALETTE[1]], ["L2", roofline.l2, PALETTE[0]]].filter(([, level]) => level?.peak_bytes_per_second).map(([name, level, colour]) =>
    ({ name, colour, speed: level.peak_bytes_per_second, achieved: (level.bytes * 1e6) / kernel.time_us, ridge: (peak * 1e12) / level.peak_bytes_per_second, intensity: level.bytes && roofline.flops / level.bytes }));
  const rates = (level) => `${bytes(level.achieved)}/s of ${bytes(level.speed)}/s`;
  if (!roofline.flops || !Number.isFinite(peak) || !levels.length)
    return chartCard("Roofline", "With no floating-point or tensor work, only bandwidth is a roof.", conditions, (width) =>
      bars(width, levels.map((level) => ({ name: level.name, parts: [{ value: level.achieved / level.speed, text: rates(level), colour: level.colour }] })), shareAxis("share of the peak")));
  // A level with next to no traffic would stretch the axis and say nothing.
  for (const level of levels) if (level.intensity > 300 * level.ridge) level.intensity = 0;
  const marks = levels.flatMap((level) => [level.ridge, level.intensity || level.ridge]);
  const low = smallest(marks) / 12, high = largest(marks) * 6, floor = Math.min(rate / 4, peak / 40);
  return chartCard("Roofline", "The flat roof is at this clock and instruction mix.", conditions, (width) =>
    plot(width, 220, logAxis("arithmetic intensity (FLOP/byte)", low, high), logAxis("rate (TFLOP/s)", floor, peak * 2.5), (x, y) => [
      levels.map(({ ridge, colour }, i) => {
        const start = Math.max(low, (ridge * floor) / peak);
        return curve([[x(start), y((peak * start) / ridge)], [x(ridge), y(peak)]], colour, dashed(i));
      }),
      curve([[x(smallest(levels.map((level) => level.ridge))), y(peak)], [x(high), y(peak)]], INK),
      levels.filter((level) => level.intensity).map(({ name, intensity, colour }, i) => [label(x(intensity), y(rate) + (i ? -10 : 19), name, "middle"),
        dot(x(intensity), y(rate), 5.5, colour, `${number(rate)} TFLOP/s at ${number(intensity)} FLOP for each byte of ${name}`)]),
    ], [{ name: `${DATA.units[roofline.pipe]}: ${number(rate)} of ${number(peak)} TFLOP/s`, colour: INK, curve: {} },
      ...levels.map((level, i) => ({ name: `${level.name}: ${rates(level)}`, colour: level.colour, curve: dashed(i) }))]));
}

// Each level shows the busiest of its units, so that the one in the verdict is among them.
const LEVELS = [["Cores", /^(issue|fp\d+|imad|alu|sfu|uniform|branch|tensor|mma_issue|tmem|barrier|constant|warp_launch)$/],
  ["L1 and shared memory", /^(lsu|tags|shared|texture|mio_bus|tma.*|l1_.*)$/], ["Crossbar", /^(sm|gpc)_/], ["L2", /^(l2.*|fabric)$/], ["DRAM", /^dram/]];

function hierarchyCard(kernel, conditions) {
  const { counters: c, utilisation: u } = kernel, pitch = 84, thickness = 42;
  const hits = (part, whole, what = "hits") => (whole ? `${percent(part / whole)} ${what}` : "");
  const spared = c.merged_sectors + c.multicast_sectors, written = c.l2_write_sectors + c.l2_atomic_sectors, dram = c.dram_read_sectors + c.dram_write_sectors || 1;
  const notes = ["", hits(c.l1_read_hits, c.l1_read_sectors), spared ? `${bytes(SECTOR * spared)} merged or multicast` : "",
    hits(c.l2_read_sector_hits, c.l2_read_sectors), hits(c.dram_row_hits, c.dram_row_hits + c.dram_row_misses, "row hits")];
  const links = [
    [[4 * (c.shared_wavefronts + c.tensor_operand_wavefronts) + c.l1_read_sectors, u.shared], [c.l1_write_sectors, null]],
    [[c.l2_read_sectors + spared, u.sm_read], [written, u.sm_write]],
    [[c.l2_read_sectors, u.gpc_read], [written, u.gpc_write]],
    [[c.dram_read_sectors, (u.dram * c.dram_read_sectors) / dram], [c.dram_write_sectors, (u.dram * c.dram_write_sectors) / dram]],
  ];
  const arrow = ([sectors, share], middle, top, up) => {
    const x = middle + (up ? -18 : 18), half = 1.5 + 8 * Math.min(share ?? 0, 1), [tail, neck, tip] = (up ? [38, 14, 4] : [4, 28, 38]).map((y) => top + y);
    const lines = sectors ? [bytes(SECTOR * sectors), `${bytes((SECTOR * sectors * 1e6) / kernel.time_us)}/s${share == null ? "" : `, ${percent(share)} busy`}`] : ["none"];
    const points = [[x - half, tail], [x - half, neck], [x - half - 5, neck], [x, tip], [x + half + 5, neck], [x + half, neck], [x + half, tail]];
    return [svg("polygon", { points: points.join(" "), fill: sectors ? PALETTE[up ? 0 : 1] : LINE }), paragraph(x + (up ? -18 : 18), top + (sectors ? 18 : 25), lines, up ? "end" : "start")];
  };
  const level = ([name, pattern], i, width) => {
    const [unit, share] = ranked(u).find(([other]) => pattern.test(other)), top = pitch * i + 1, text = `${DATA.units[unit]}: ${percent(share)} busy`;
    return svg("g", { "data-tip": text }, box(1, top, width - 2, thickness, PANEL, { rx: 4, stroke: LINE }), box(1, top, (width - 2) * Math.min(share, 1), thickness, LOAD, { rx: 4 }),
      label(10, top + 17, name, "start", { "font-weight": "bold" }), label(width - 10, top + 17, notes[i], "end"), label(10, top + 34, textWidth(text) > width - 20 ? `${unit}: ${percent(share)} busy` : text));
  };
  return chartCard("Memory hierarchy", "Each level's busiest unit, and each link's bytes and rate.", conditions, (width) => {
    const keys = keysBelow([{ name: "reads", colour: PALETTE[0] }, { name: "writes", colour: PALETTE[1] }, { name: "time busy", colour: LOAD }], 4 * pitch + thickness + 6, width);
    return picture(width, keys.end, LEVELS.map((each, i) => level(each, i, width)),
      links.map((pair, i) => pair.map((link, side) => arrow(link, width / 2, pitch * i + thickness + 1, side === 0))), keys.marks);
  });
}

const topShares = (shares) => ranked(shares).filter(([, share], i) => i < 4 || (i < 9 && share >= 0.002));
const shareRow = (name, tip, value, colour) => ({ name, tip, parts: [{ value, text: percent(value), colour }] });

const stallsCard = (kernel, conditions) => chartCard("Stall reasons", "Point at a name for its meaning.", conditions, (width) =>
  bars(width, topShares(stallShares(kernel)).map(([name, share]) => shareRow(name, DATA.stalls[name], share, stallColour(name))), shareAxis("share of the warps' time")));

const unitsCard = (kernel, conditions) => chartCard("Unit utilisation", "Over all instances of each unit.", conditions, (width) =>
  bars(width, topShares(kernel.utilisation).map(([name, share]) => shareRow(DATA.units[name], name, share, PALETTE[0])), shareAxis("time busy")));

function overTimeCard(kernel, conditions) {
  const { end_cycle: ends, ...units } = kernel.detail.activity, start = (i) => ends[i - 1] ?? 0;
  const shown = distinct([...ranked(kernel.utilisation).slice(0, 4).map(([name]) => name), "l2", "dram"]).filter((name) => largest(units[name]) > 0);
  const group = Math.ceil(ends.length / 100), slices = [];
  for (let i = 0; i < ends.length; i += group) slices.push([i, Math.min(i + group, ends.length)]);
  const mean = (values, [from, to]) => sum(values.slice(from, to).map((value, i) => value * (ends[from + i] - start(from + i)))) / (start(to) - start(from)) / 10;
  const peak = largest(shown.flatMap((name) => slices.map((slice) => mean(units[name], slice))));
  return chartCard("Utilisation over time", `All SMs together.${sampleNote(kernel)}`, conditions, (width) =>
    plot(width, 160, linearAxis("time (cycles)", 0, ends.at(-1)), linearAxis("time busy (%)", 0, [1, 5, 20, 50, 100].find((top) => peak <= top) ?? peak), (x, y) => shown.map((name, i) =>
      curve(slices.map((slice) => [x((start(slice[0]) + start(slice[1])) / 2), y(mean(units[name], slice))]), PALETTE[i], { "data-tip": DATA.units[name], ...dashed(i) })),
    shown.map((name, i) => ({ name: DATA.units[name], colour: PALETTE[i], curve: dashed(i) }))), true);
}

const sampleNote = (kernel) => (kernel.sampled ? " The kernel was sampled: this is a sample that was simulated, and --exact shows all of it." : "");
