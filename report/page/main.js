const page = document.querySelector("main"), darkScreen = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.className = view.among("theme", ["light", "dark"], darkScreen.matches ? "dark" : "light");
  for (const holder of document.querySelectorAll(".picture")) holder.width = null;
  fitPictures();
}

function switchTheme() {
  view.set("theme", document.documentElement.className === "dark" ? "light" : "dark");
  applyTheme();
}

function drawPage() {
  page.replaceChildren();
  try {
    fill(page, {}, [DATA.rows ? sweepPage(DATA.rows) : DATA.runs.length > 1 ? comparePage(DATA.runs) : runPage(DATA.runs[0]),
      html("footer", {}, `Simulated with warpsim ${DATA.version}`)]);
    applyTheme();
    scrollToMarks(page);
  } catch (error) {
    page.prepend(html("p", { class: "warnings", id: "failure" }, `These results lack something that warpsim writes, and cannot be drawn: ${error.message}`));
  }
}

drawPage();
darkScreen.addEventListener("change", applyTheme);
new ResizeObserver(() => requestAnimationFrame(fitPictures)).observe(page);
addEventListener("hashchange", () => {
  view.values = new URLSearchParams(location.hash.slice(1));
  drawPage();
});
for (const kind of ["pointermove", "pointerdown"])
  document.addEventListener(kind, (event) => showTip(event.clientX, event.clientY, event.target.closest?.("[data-tip]")?.dataset.tip));
document.addEventListener("scroll", () => showTip(0, 0, null), true);
