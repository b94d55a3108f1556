// The page of two runs: what changed.
function meanShares(run, sharesOf, weightOf) {
  const total = sum(run.kernels.map(weightOf)) || 1, mean = {};
  for (const kernel of run.kernels)
    for (const [name, share] of Object.entries(sharesOf(kernel))) mean[name] = (mean[name] ?? 0) + (share * weightOf(kernel)) / total;
  return mean;
}

function pairedBars([before, after], meanings) {
  const names = Object.keys(before).sort((a, b) => Math.max(before[b], after[b]) - Math.max(before[a], after[a]));
  return bars(names.slice(0, 8).map((name) => ({ name, tip: meanings[name],
    parts: [before[name], after[name] ?? 0].map((value, i) => ({ value, text: percent(value), colour: PALETTE[i] })) })), 1);
}

function changeTable(what, rows) {
  const change = (row) => (typeof row.before === "number" && row.before && row.after != null && row.name !== "gpu.arch" ? row.after / row.before - 1 : null);
  return table([{ name: what, value: (row) => row.name },
    ...["before", "after"].map((side) => ({ name: side, value: (row) => row[side], show: (row) => setting(row.name, row[side]) })),
    { name: "change", value: change, show: (row) => (change(row) == null ? "" : `${change(row) < 0 ? "−" : "+"}${percent(Math.abs(change(row)))}`) }], rows);
}

const differences = ([before, after]) => distinct([...Object.keys(before), ...Object.keys(after)])
  .map((name) => ({ name, before: before[name], after: after[name] })).filter((row) => row.before !== row.after);

function comparePage(runs) {
  const [before, after] = runs, ratio = before.time_us / after.time_us;
  const pace = Math.abs(ratio - 1) < 0.005 ? "takes the same time" : ratio > 1 ? `is ${ratio.toFixed(2)}× as fast` : `takes ${(1 / ratio).toFixed(2)}× as long`;
  const [was, is] = runs.map((run) => diagnosis(run, longestKernel(run)));
  const settings = differences(runs.map((run) => ({ gpu: run.gpu, kernel: run.flags, ...run.problem, ...run.config })));
  const counters = runs.map((run) => Object.fromEntries(Object.keys(run.kernels[0].counters).map((name) => [name, sum(run.kernels.map((kernel) => kernel.counters[name]))])));
  const kernels = (before.kernels.length > after.kernels.length ? before : after).kernels
    .map((kernel, i) => ({ name: `${i + 1}: ${kernelName(kernel)}`, before: before.kernels[i]?.time_us, after: after.kernels[i]?.time_us }));
  const keys = () => legend(DATA.names.map((name, i) => [name, PALETTE[i]]));
  return [heading(`${DATA.names[0]} → ${DATA.names[1]}`, distinct(runs.map(runTitle)).join(" → "), `The second run ${pace}. The first is ${was}; the second is ${is}.`,
    runs.map((run, i) => [duration(run.time_us), `${i ? "after" : "before"}, at ${number(run.clock_mhz)} MHz`])),
  cards(card("What differs in the set-up", settings.length ? "" : "Nothing in the GPU's config.", settings.length > 0 && changeTable("setting", settings), true),
    card("Unit utilisation", "", [pairedBars(runs.map((run) => meanShares(run, (kernel) => kernel.utilisation, (kernel) => kernel.cycles)), DATA.units), keys()]),
    card("Stall reasons", "", [pairedBars(runs.map((run) => meanShares(run, stallShares, (kernel) => kernel.counters.warp_cycles)), DATA.stalls), keys()]),
    card("Counters that changed", "", changeTable("counter", differences(counters))),
    card("Kernels", "Microseconds, paired in launch order.", changeTable("kernel", kernels.map((row) => ({ ...row, name: clip(row.name, 44) })))),
    warningsCard(distinct(runs.flatMap((run) => run.warnings))))];
}
