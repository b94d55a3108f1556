// The page of two runs: what changed.
// Files are named without their folders, unless only those differ.
const runNames = () => (distinct(DATA.names.map(withoutFolders)).length > 1 ? DATA.names.map(withoutFolders) : DATA.names);

function meanShares(run, sharesOf, weightOf) {
  const total = sum(run.kernels.map(weightOf)) || 1, mean = {};
  for (const kernel of run.kernels)
    for (const [name, share] of Object.entries(sharesOf(kernel))) mean[name] = (mean[name] ?? 0) + (share * weightOf(kernel)) / total;
  return mean;
}

function pairedCard(title, axis, runs, [before, after], meanings) {
  const peak = (name) => Math.max(before[name] ?? 0, after[name] ?? 0);
  const rows = distinct([...Object.keys(before), ...Object.keys(after)]).sort((a, b) => peak(b) - peak(a)).slice(0, 8).map((name) => ({ name, tip: meanings[name],
    parts: [before[name] ?? 0, after[name] ?? 0].map((value, i) => ({ value, text: percent(value), colour: PALETTE[i] })) }));
  return chartCard(title, "", runs.map((run, i) => `${runNames()[i]}: ${conditionsOf(run)}.`).join(" "), (width) =>
    bars(width, rows, shareAxis(axis), runNames().map((name, i) => ({ name, colour: PALETTE[i] }))));
}

function changeTable(what, rows) {
  const isQuantity = (row) => typeof row.before === "number" && typeof row.after === "number" && row.name !== "gpu.arch";
  const change = (row) => (!isQuantity(row) ? null : row.after === row.before ? 0 : row.after / row.before - 1);
  const describe = (row) => {
    if (row.before == null || row.after == null) return row.before == null ? "only after" : "only before";
    if (!isQuantity(row)) return "differs";
    return change(row) === Infinity ? "up from 0" : `${change(row) < 0 ? "−" : "+"}${percent(Math.abs(change(row)))}`;
  };
  return table(what, [{ name: what, value: (row) => row.name, class: "name" },
    ...["before", "after"].map((side) => ({ name: side, value: (row) => row[side], show: (row) => setting(row.name, row[side]), class: "value" })),
    { name: "change", value: change, show: describe, class: "number" }], rows);
}

const differences = ([before, after]) => distinct([...Object.keys(before), ...Object.keys(after)])
  .map((name) => ({ name, before: before[name], after: after[name] })).filter((row) => row.before !== row.after);

// Launches of one kernel pair up in their order, those of one shape first. Generated kernels are alike if they do the same job.
function pairKernels(runs) {
  const identity = (kernel, side) => (runs[side].problem ? `GEMM ${runs[side].kernels.indexOf(kernel)}` : (kernel.stands_for ?? kernel.name));
  const partners = new Map(), unpaired = new Set(runs[1].kernels);
  for (const keyOf of [(kernel, side) => `${identity(kernel, side)} ${kernel.grid} ${kernel.block}`, identity]) {
    const waiting = groupBy([...unpaired].reverse(), (kernel) => keyOf(kernel, 1));
    for (const kernel of runs[0].kernels.filter((each) => !partners.get(each))) {
      partners.set(kernel, waiting.get(keyOf(kernel, 0))?.pop());
      unpaired.delete(partners.get(kernel));
    }
  }
  return [...partners, ...[...unpaired].map((kernel) => [undefined, kernel])].map((pair) => {
    const both = (describe) => distinct(pair.filter(Boolean).map(describe)).join(" → ");
    return { name: `${both((kernel) => kernel.launch)}: ${both(kernelName)}`, before: pair[0]?.time_us, after: pair[1]?.time_us };
  });
}

function totalCounters(run) {
  const totals = {};
  for (const kernel of run.kernels) for (const name in kernel.counters) totals[name] = (totals[name] ?? 0) + kernel.counters[name];
  return totals;
}

function comparePage(runs) {
  const [before, after] = runs, ratio = before.time_us / after.time_us;
  const pace = Math.abs(ratio - 1) < 0.005 ? "takes the same time" : ratio > 1 ? `is ${ratio.toFixed(2)}× as fast` : `takes ${(1 / ratio).toFixed(2)}× as long`;
  const verdicts = runs.map((run, i) => html("span", { class: "advice" }, `${i ? "After" : "Before"}${run.kernels.length > 1 ? `, ${kernelName(longestKernel(run))}` : ""}: ${verdictOf(longestKernel(run))}`));
  const settings = differences(runs.map((run) => ({ gpu: run.gpu, "cache mode": run.cache ?? "not recorded", sampled: run.sampled, kernel: run.flags, ...run.problem, ...run.config })));
  const [was, is] = runs.map(warningsOf), warnings = distinct([...was, ...is]).map((text) => `${!is.includes(text) ? "Before: " : !was.includes(text) ? "After: " : ""}${text}`);
  return [heading(`${runNames()[0]} → ${runNames()[1]}`, distinct(runs.map(runTitle)).join(" → "), [`The second run ${pace}.`, verdicts], warnings,
    runs.map((run, i) => [duration(run.time_us), `${i ? "after" : "before"}, at ${number(run.clock_mhz)} MHz${run.cache ? `, cache mode ${run.cache}` : ""}`])),
  cards(card("What differs in the set-up", settings.length ? "" : "Nothing in the GPU's config, the cache mode or the sampling.", settings.length > 0 && changeTable("setting", settings), true),
    pairedCard("Unit utilisation", "time busy", runs, runs.map((run) => meanShares(run, (kernel) => kernel.utilisation, (kernel) => kernel.cycles)), DATA.units),
    pairedCard("Stall reasons", "share of the warps' time", runs, runs.map((run) => meanShares(run, stallShares, (kernel) => kernel.counters.warp_cycles)), DATA.stalls),
    card("Counters that changed", "", changeTable("counter", differences(runs.map(totalCounters)))),
    card("Kernels", "Microseconds. A launch is paired only with one of the same kernel.", changeTable("launch", pairKernels(runs))))];
}
