// The page of one run.
const longestKernel = (run) => run.kernels.reduce((a, b) => (b.cycles > a.cycles ? b : a));
const kernelName = (kernel) => `${kernel.short_name ?? kernel.name}${kernel.stand_in ? " (stand-in)" : ""}`;
const LISTED_GROUPS = 12;
const rateUnit = (run) => (/^s\d/.test(run.problem.type) ? "TOPS" : "TFLOP/s");

function runTitle(run) {
  const problem = run.problem;
  if (problem) return `${problem.m}×${problem.n}×${problem.k} ${problem.sparse ? "sparse " : ""}${problem.type} GEMM on ${run.gpu}`;
  return `${run.kernels.length > 1 ? `${number(run.kernels.length)} kernels` : clip(kernelName(run.kernels[0]), 70)} on ${run.gpu}`;
}

function verdict(run) {
  const kernel = longestKernel(run);
  if (run.problem) return `It reaches ${number(run.tflops)} ${rateUnit(run)}, ${percent(run.tflops / run.peak_tflops)} of the peak at this clock, and is ${diagnosis(run, kernel)}.`;
  if (run.kernels.length === 1) return `It takes ${duration(run.time_us)} and is ${diagnosis(run, kernel)}.`;
  return `The longest kernel, ${clip(kernelName(kernel), 50)}, takes ${percent(kernel.cycles / run.cycles)} of the ${duration(run.time_us)} and is ${diagnosis(run, kernel)}.`;
}

// Results saved by earlier versions have no such lists.
function timeCards(run) {
  return ["operator", "module", "kernel"].map((grouping) => {
    const groups = run[`time_by_${grouping}`] ?? [];
    const rows = groups.slice(0, LISTED_GROUPS).map((group) => ({ name: group.name,
      tip: `${group.name}: ${duration(group.time_us)}${group.stand_in ? ", with stand-ins for a library's kernels" : ""}`,
      parts: [{ value: group.share, text: `${percent(group.share)}, ${number(group.calls)} call${group.calls === 1 ? "" : "s"}`, colour: PALETTE[group.stand_in ? 5 : 0] }] }));
    const note = [groups.length > LISTED_GROUPS ? `The ${LISTED_GROUPS} longest of ${number(groups.length)}.` : "", groups.some((group) => group.stand_in) ? "Light bars hold stand-ins." : ""];
    return rows.length > 0 && card(`Time by ${grouping}`, note.join(" "), bars(rows, groups[0].share));
  });
}

function stepsCard(run) {
  const rows = run.steps.map((step, i) => ({ name: step.name, tip: step.text, parts: [{ value: step.tflops,
    text: `${number(step.tflops)}${i ? `  (×${step.factor.toFixed(2)})` : ""}`, colour: i && step.factor < 0.97 ? PALETTE[1] : PALETTE[0] }] }));
  return card(`From the advertised ${rateUnit(run)} to the simulated`, run.explanation.at(-1), bars(rows, largest(run.steps.map((step) => step.tflops)), 1120), true);
}

function kernelCards(run, kernel) {
  return cards(kernel.detail && timeline(kernel), roofline(run, kernel), hierarchy(kernel),
    card("Stall reasons", "Shares of the warps' time. Point at a name for its meaning.", shareBars(stallShares(kernel), DATA.stalls, stallColour)),
    card("Unit utilisation", "Shares of the kernel's time, over all instances of a unit.", shareBars(kernel.utilisation, DATA.units, () => PALETTE[0])),
    kernel.detail && overTime(kernel), run.steps && stepsCard(run),
    kernel.detail ? listing(kernel) : card("No timeline or listing", "They are kept for the longest kernels, with --html or --json --detail. --launches picks a kernel.", null, true));
}

function runPage(run) {
  const main = longestKernel(run), body = html("div");
  const show = (kernel) => body.replaceChildren(html("div", {},
    run.kernels.length > 1 && html("p", { class: "verdict" }, `Launch ${kernel.launch}, ${clip(kernelName(kernel), 70)}, is ${diagnosis(run, kernel)}.`), kernelCards(run, kernel)));
  show(main);
  const kernels = run.kernels.length > 1 && cards(timeCards(run), card("Kernels", "", table([
    { name: "launch", value: (kernel) => kernel.launch },
    { name: "", value: (kernel) => String(!!kernel.detail), show: (kernel) => html("button", { onclick: () => show(kernel) }, kernel.detail ? "Show, with timeline" : "Show") },
    { name: "kernel", value: (kernel) => kernelName(kernel) },
    ...(run.time_by_operator?.length ? [{ name: "operator", value: (kernel) => kernel.operator }] : []),
    { name: "µs", value: (kernel) => kernel.time_us },
    { name: "instructions", value: (kernel) => kernel.warp_instructions },
    { name: "busiest", value: (kernel) => kernel.busiest ?? ranked(kernel.utilisation)[0][0] },
  ], run.kernels), true));
  return [heading(runTitle(run), run.flags ?? "", verdict(run), [
    [duration(run.time_us), run.sampled ? `time (sampled${run.sampling_error_pct ? `, ±${run.sampling_error_pct.toFixed(1)}%` : ""})` : "time"],
    run.copy_time_us > 0 && [duration(run.copy_time_us), "copies, beside that time"], [number(run.cycles), "cycles"], [`${number(run.clock_mhz)} MHz`, run.power_limited ? "clock (power-limited)" : "clock"],
    run.problem && [number(run.tflops), rateUnit(run)], run.power_w && [`${number(run.power_w)} W`, "power"], [number(run.warp_instructions), "warp instructions"],
    run.kernels.length === 1 && [number(main.ctas_per_sm), `CTAs on an SM (limit: ${main.occupancy_limit})`],
  ]), kernels, body, cards(warningsCard(run.warnings))];
}
