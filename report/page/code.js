// A kernel's time by source line and by instruction.
const placeOf = (row) => row.inlined_at ?? (row.file ? `${row.file}:${row.line}` : row.line && `line ${row.line}`);
const addStalls = (rows) => rows[0].stalls.map((_, i) => sum(rows.map((row) => row.stalls[i])));
const worstOf = (rows) => rows.reduce((a, b) => (b.time > a.time ? b : a));

function timeColumns(rows, names) {
  const total = sum(rows.map((row) => row.time)), most = worstOf(rows).time;
  const stack = (row) => html("div", { class: "stack" }, row.stalls.map((cycles, i) => cycles / most > 0.002 &&
    html("span", { style: `width:${(100 * cycles) / most}%;background:${stallColour(names[i])}`, "data-tip": `${names[i]}, ${percent(cycles / row.time)} of it: ${DATA.stalls[names[i]]}` })));
  return [{ name: "warp time", value: (row) => row.time, show: (row) => (row.time ? percent(row.time / total) : "") },
    { name: "mostly", value: (row) => (row.time ? names[row.stalls.indexOf(largest(row.stalls))] : null) },
    { name: "by reason", value: (row) => row.time, show: stack, class: "stacks" }];
}

function sourceCard(kernel, instructions) {
  const { sources = {}, stall_names: names } = kernel.detail, ran = groupBy(instructions.filter(placeOf), placeOf);
  if (!ran.size) return !kernel.stand_in && card("Source", "These instructions name no source lines. Compile with -lineinfo to see them here.", null, true);
  const texts = new Map(Object.entries(sources).flatMap(([file, lines]) => Object.entries(lines).map(([at, text]) => [`${file}:${at}`, text])));
  const rows = distinct([...texts.keys(), ...ran.keys()]).sort(new Intl.Collator("en", { numeric: true }).compare).map((place, order) => {
    const stalls = ran.has(place) ? addStalls(ran.get(place)) : [];
    return { place, order, text: texts.get(place), stalls, time: sum(stalls) };
  });
  const worst = worstOf(rows), [time, ...reasons] = timeColumns(rows, names), unread = rows.some((row) => row.text == null);
  return card("Source", `The worst line is ${withoutFolders(worst.place)}. Inlined code counts at its outermost call.${unread ? " A line without text is in a file that could not be read." : ""}`, table("source", [
    { name: "line", value: (row) => row.order, show: (row) => html("span", { "data-tip": row.place }, withoutFolders(row.place)), class: "place" }, time,
    { name: "text", value: (row) => row.text, show: (row) => html("code", {}, row.text), class: "code" }, ...reasons,
  ], rows, (row) => row === worst), true);
}

function listingCard(kernel, rows) {
  const worst = worstOf(rows), address = (row) => row.pc.toString(16).padStart(4, "0"), [time, ...reasons] = timeColumns(rows, kernel.detail.stall_names);
  const source = (row) => placeOf(row) && html("span", { "data-tip": row.inlined_at ? `${row.file}:${row.line}, inlined at ${row.inlined_at}` : row.file }, withoutFolders(placeOf(row)));
  return card("Instructions", [html("b", {}, `The worst is ${worst.text} at ${address(worst)}, with ${time.show(worst)} of the warps' time.`),
    ` A wait counts at the instruction that it delays.${sampleNote(kernel)}`], table("instructions", [
    { name: "pc", value: (row) => row.pc, show: (row) => html("code", {}, address(row)) }, time,
    { name: "SASS", value: (row) => row.text, show: (row) => html("code", {}, row.text), class: "code" },
    ...(rows.some(placeOf) ? [{ name: "line", value: placeOf, show: source }] : []),
    { name: "issued", value: (row) => row.stalls[0] }, ...reasons,
  ], rows, (row) => row === worst), true);
}

function codeCards(run, kernel) {
  const rows = kernel.detail.instructions.filter((row) => row.stalls[0]).map((row) => ({ ...row, time: sum(row.stalls) }));
  return rows.length > 0 && [!run.problem && sourceCard(kernel, rows), listingCard(kernel, rows)];
}
