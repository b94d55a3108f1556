// A kernel's explanation, in the words of the result and as charts.
const SMALLEST_WAIT = 0.03;

// As [topic, text]. Results of the first release have no explanation.
function findings(kernel) {
  const [unit, share] = ranked(kernel.utilisation)[0];
  return (kernel.explanation ?? [`Verdict: The busiest unit is the ${DATA.units[unit]}, at ${percent(share)}.`]).map((text) => text.split(/: (.*)/s, 2));
}
const verdictOf = (kernel) => findings(kernel)[0][1];
const adviceOf = (kernel) => findings(kernel).find(([topic]) => topic.startsWith("What "));

function explanationCard(run, kernel) {
  // The speed-ups have a chart, and a GEMM has advice of its own.
  const isElsewhere = ([topic, text]) => (topic === "Speed-ups" && /^\d/.test(text)) || (run.problem && topic.startsWith("What "));
  const topics = groupBy(findings(kernel).filter((finding) => !isElsewhere(finding)), ([topic]) => topic);
  return card("Explanation", kernel.lifts ? "" : "--explain measures what would help the longest kernels, by simulating them again; --launches picks another.",
    html("dl", {}, [...topics].map(([topic, texts]) => [html("dt", {}, topic), html("dd", {}, texts.map(([, text]) => html("p", {}, text)))])), true);
}

function liftsCard(kernel, conditions) {
  const rows = kernel.lifts.map((lift) => ({ name: lift.with, tip: lift.remedy, parts: [{ value: lift.speedup, colour: PALETTE[2],
    text: `${lift.speedup.toFixed(2)}×${lift.sampling_error_pct ? ` ±${Math.max((lift.speedup * lift.sampling_error_pct) / 100, 0.01).toFixed(2)}` : ""}` }] }));
  return chartCard("One limit lifted at a time", "Each bar is another simulation of this kernel. Point at one for the remedy.", conditions,
    (width) => bars(width, rows, speedupAxis(kernel.lifts.map((lift) => lift.speedup))));
}

function rolesCard(kernel, conditions) {
  const rows = kernel.roles.flatMap((role) => [{ heading: role.name }, ...[
    ...role.waits.map((wait) => [wait.share, `for ${wait.for}, at ${withoutFolders(wait.place)}`, `${wait.barrier}\n${wait.place}`, PALETTE[1]]),
    ...ranked(role.stalls).map(([name, share]) => [share, name === "long_scoreboard" ? "for global memory" : name, DATA.stalls[name], PALETTE[0]]),
  ].sort((a, b) => b[0] - a[0]).filter(([share], i) => i < 4 && share >= SMALLEST_WAIT)
    .map(([value, name, tip, colour]) => ({ name, tip, parts: [{ value, text: percent(value), colour }] }))]);
  return chartCard("Who waits for whom", "Warps by what they issue, and what came last at each barrier.", conditions, (width) =>
    bars(width, rows, shareAxis("share of the role's time"), [{ name: "at a barrier", colour: PALETTE[1] }, { name: "elsewhere", colour: PALETTE[0] }]));
}
