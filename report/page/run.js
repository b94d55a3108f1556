// The page of one run.
const LISTED_GROUPS = 12;
const longestKernel = (run) => run.kernels.reduce((a, b) => (b.cycles > a.cycles ? b : a));
const kernelName = (kernel) => `${briefName(kernel.short_name ?? DATA.short_names?.[kernel.name] ?? kernel.name)}${kernel.stand_in ? " (stand-in)" : ""}`;
// Warnings name kernels as their traces do.
const warningsOf = (run) => run.warnings.map((text) => text.replace(/\b_Z\w+/g, (name) => {
  const kernel = run.kernels.find((other) => other.name.startsWith(name));
  return kernel ? kernelName(kernel) : name;
}));
const rateUnit = (run) => (/^s\d/.test(run.problem.type) ? "TOPS" : "TFLOP/s");

function runTitle(run) {
  const problem = run.problem;
  if (problem) return `${problem.m}×${problem.n}×${problem.k} ${problem.sparse ? "sparse " : ""}${problem.type} GEMM on ${run.gpu}`;
  return `${run.kernels.length === 1 ? kernelName(run.kernels[0]) : `${number(run.kernels.length)} kernels`} on ${run.gpu}`;
}

// What a saved picture needs to say of its run.
function conditionsOf(run, kernel) {
  const subject = kernel && !run.problem ? `${kernelName(kernel)} on ${run.gpu}` : runTitle(run);
  const changed = run.warnings.map((text) => /^the config was changed from \S+ in (.*), so /.exec(text)?.[1]).find(Boolean)?.split(/, | and /) ?? [];
  return [`${subject} at ${number(run.clock_mhz)} MHz`, run.flags, run.cache && `cache mode ${run.cache}`, (kernel ?? run).sampled && "sampled",
    ...changed.map((key) => (key in (run.config ?? {}) ? `${key} ${setting(key, run.config[key])}` : `${key} changed`))].filter(Boolean).join("; ");
}

function verdict(run) {
  const kernel = longestKernel(run), advice = run.problem ? run.explanation.at(-1) : adviceOf(kernel)?.join(": ");
  const lead = run.problem ? `It reaches ${number(run.tflops)} ${rateUnit(run)}, ${percent(run.tflops / run.peak_tflops)} of the peak at this clock.`
    : run.kernels.length === 1 ? `It takes ${duration(run.time_us)}.`
      : `The longest launch, of ${kernelName(kernel)}, takes ${percent(kernel.cycles / run.cycles)} of the ${duration(run.time_us)}.`;
  return [`${lead} ${verdictOf(kernel)}`, advice && html("span", { class: "advice" }, advice)];
}

// Results saved by earlier versions have no such lists.
function timeCards(run) {
  return ["operator", "module", "kernel"].map((grouping) => {
    const groups = run[`time_by_${grouping}`] ?? [], listed = groups.slice(0, LISTED_GROUPS);
    const rows = listed.map((group) => ({ name: briefName(group.name), tip: `${duration(group.time_us)}: ${group.name}`,
      parts: [{ value: group.share, text: `${percent(group.share)}, ${number(group.calls)} call${group.calls === 1 ? "" : "s"}`, colour: PALETTE[group.stand_in ? 5 : 0] }] }));
    const keys = listed.some((group) => group.stand_in) ? [{ name: "traced", colour: PALETTE[0] }, { name: "with stand-ins for a library's kernels", colour: PALETTE[5] }] : [];
    return rows.length > 0 && chartCard(`Time by ${grouping}`, groups.length > LISTED_GROUPS ? `The ${LISTED_GROUPS} longest of ${number(groups.length)}.` : "", conditionsOf(run),
      (width) => bars(width, rows, shareAxis("share of the kernels' time", groups[0].share || 1), keys), grouping === "kernel" && !run.time_by_operator?.length === !run.time_by_module?.length);
  });
}

function stepsCard(run) {
  const rows = run.steps.map((step, i) => ({ name: step.name, tip: step.text, parts: [{ value: step.tflops,
    text: `${number(step.tflops)}${i ? ` (×${step.factor.toFixed(2)})` : ""}`, colour: i && step.factor < 0.97 ? PALETTE[1] : PALETTE[0] }] }));
  return chartCard(`From the advertised ${rateUnit(run)} to the simulated`, "Point at a step for its cause.", conditionsOf(run), (width) =>
    bars(width, rows, linearAxis(`rate after the step (${rateUnit(run)})`, 0, largest(run.steps.map((step) => step.tflops))), [{ name: "loses over 3%", colour: PALETTE[1] }, { name: "loses less", colour: PALETTE[0] }]), true);
}

function kernelCards(run, kernel) {
  const conditions = conditionsOf(run, kernel);
  return cards(kernel.detail && timelineCard(kernel, conditions), explanationCard(run, kernel), kernel.lifts?.length > 0 && liftsCard(kernel, conditions), kernel.roles?.length > 0 && rolesCard(kernel, conditions),
    rooflineCard(run, kernel, conditions), hierarchyCard(kernel, conditions), stallsCard(kernel, conditions), unitsCard(kernel, conditions),
    kernel.detail && overTimeCard(kernel, conditions), run.steps && stepsCard(run),
    kernel.detail ? codeCards(run, kernel) : card("No timeline or listing", "They are kept for the longest kernels, with --html or --json --detail. --launches picks a kernel.", null, true));
}

function kernelsCard(run, isShown, show) {
  return card("Kernels", "Choose a launch to see it below.", table("kernels", [
    { name: "launch", value: (kernel) => kernel.launch, show: (kernel) => html("button", { onclick: (event) => show(kernel, event.target.closest("tr")) }, kernel.launch) },
    { name: "kernel", value: kernelName, show: (kernel) => html("span", { "data-tip": kernel.demangled }, kernelName(kernel)), class: "name" },
    ...(run.time_by_operator?.length ? [{ name: "operator", value: (kernel) => kernel.operator }] : []),
    { name: "time (µs)", value: (kernel) => kernel.time_us },
    { name: "waves", value: (kernel) => kernel.waves?.count },
    { name: "instructions", value: (kernel) => kernel.warp_instructions },
    { name: "busiest", value: (kernel) => kernel.busiest ?? ranked(kernel.utilisation)[0][0] },
    { name: "timeline", value: (kernel) => (kernel.detail ? "kept" : null) },
  ], run.kernels, isShown), true);
}

function runPage(run) {
  if (!run.kernels.length) return heading(runTitle(run), "", "No kernel ran.", run.warnings, []);
  const body = html("div"), several = run.kernels.length > 1;
  let shown = (/^\d+$/.test(view.get("kernel")) && run.kernels[view.get("kernel") - 1]) || longestKernel(run);
  const draw = () => body.replaceChildren(html("div", {}, several && html("h2", { class: "launch" }, `Launch ${shown.launch}: ${kernelName(shown)}, ${duration(shown.time_us)}`),
    shown.demangled && shown.demangled !== shown.name && html("details", { class: "note" }, html("summary", {}, "Full name"), html("code", {}, shown.demangled)), kernelCards(run, shown)));
  const show = (kernel, row) => {
    shown = kernel;
    view.set("kernel", run.kernels.indexOf(kernel) + 1);
    view.set("cycles", null);
    for (const other of row.parentNode.children) other.classList.toggle("marked", other === row);
    draw();
    fitPictures();
    scrollToMarks(body);
  };
  draw();
  return [heading(runTitle(run), run.flags ?? "", verdict(run), warningsOf(run), [
    [duration(run.time_us), run.sampled ? `time (sampled${run.sampling_error_pct ? `, ±${run.sampling_error_pct.toFixed(1)}%` : ""})` : "time"],
    run.copy_time_us > 0 && [duration(run.copy_time_us), "copies, beside that time"], [number(run.cycles), "cycles"], [`${number(run.clock_mhz)} MHz`, run.power_limited ? "clock (power-limited)" : "clock"],
    run.problem && [number(run.tflops), rateUnit(run)], run.power_w > 0 && [`${number(run.power_w)} W`, "power"], [number(run.warp_instructions), "warp instructions"], run.cache && [run.cache, "cache mode"],
    !several && [number(shown.ctas_per_sm), `CTAs on an SM (limit: ${shown.occupancy_limit})`],
  ]), several && cards(timeCards(run), kernelsCard(run, (kernel) => kernel === shown, show)), body];
}
