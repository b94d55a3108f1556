function drawPage() {
  if (DATA.rows) return sweepPage(DATA.rows);
  return DATA.runs.length > 1 ? comparePage(DATA.runs) : runPage(DATA.runs[0]);
}

const page = document.querySelector("main");
try {
  fill(page, {}, [drawPage(), html("footer", {}, `Simulated with warpsim ${DATA.version}`)]);
} catch (error) {
  page.append(html("p", { class: "warning", id: "failure" }, `These results lack something that warpsim writes, and cannot be drawn: ${error.message}`));
}
document.addEventListener("pointermove", (event) => showTip(event, event.target.closest?.("[data-tip]")?.dataset.tip));
