// Building blocks. Data only ever becomes text nodes and attribute values, never markup.
const DATA = JSON.parse(document.getElementById("data").textContent);
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#7f7f7f", "#8c564b", "#b5b529"];
const INK = "#1c2430", SOFT = "#5d6878", LINE = "#dde2e9";
const FONT = 'system-ui, "Liberation Sans", sans-serif';
const TABLE_ROWS = 2000;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const distinct = (values) => [...new Set(values)];
const ranked = (shares) => Object.entries(shares).sort((a, b) => b[1] - a[1]);
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;

function number(value) {
  if (typeof value !== "number") return String(value ?? "");
  return value.toLocaleString("en-US", Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

function scaled(value, base, units) {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log(value || 1) / Math.log(base) + 1e-9)));
  return `${number(value / base ** power)} ${units[power]}`;
}
const bytes = (value) => scaled(value, 1000, ["B", "kB", "MB", "GB", "TB"]);
const duration = (us) => scaled(us, 1000, ["µs", "ms", "s"]);
// Config sizes read best in binary units.
const setting = (key, value) =>
  typeof value === "number" && /[._](size|capacity)$/.test(key) ? scaled(value, 1024, ["B", "KiB", "MiB", "GiB"]) : number(value);

function showTip(event, text) {
  const tip = document.getElementById("tip");
  tip.hidden = !text;
  tip.textContent = text ?? "";
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

function savePicture(section, title) {
  const picture = section.querySelector("svg, canvas");
  const isCanvas = picture.tagName === "CANVAS";
  const href = isCanvas ? picture.toDataURL() : `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(picture))}`;
  html("a", { href, download: `${title}.${isCanvas ? "png" : "svg"}` }).click();
}

function card(title, note, content, wide = false) {
  const section = html("section", { class: wide ? "wide" : null }, html("h2", {}, title), html("p", { class: "note" }, note), content);
  if (section.querySelector("svg, canvas"))
    section.append(html("button", { class: "save", onclick: () => savePicture(section, title) }, "Save picture"));
  return section;
}
const cards = (...content) => html("div", { class: "cards" }, content);

function heading(title, note, verdict, figures) {
  document.title = `warpsim: ${title}`;
  return html("header", {}, html("h1", {}, title), html("p", { class: "note" }, note), html("p", { class: "verdict" }, verdict),
    html("div", { class: "figures" }, figures.filter(Boolean).map(([value, name]) => html("span", {}, html("b", {}, value), name))));
}

const legend = (entries) => html("div", { class: "legend" },
  entries.map(([name, colour, tip]) => html("span", { "data-tip": tip }, html("i", { style: `background:${colour}` }), name)));

const warningsCard = (warnings) => warnings.length > 0 &&
  card("Approximations", "", warnings.map((text) => html("p", { class: "warning" }, text)), true);

function choice(name, options, chosen, change) {
  return html("label", {}, `${name} `, html("select", { onchange: (event) => change(options[event.target.selectedIndex]) },
    options.map((option) => html("option", { selected: option === chosen ? "" : null }, option))));
}

// A column is {name, value(row), show(row)?}. A click on a name sorts, and another reverses.
function table(columns, rows) {
  const body = html("tbody");
  const classes = columns.map((column) => (rows.some((row) => typeof column.value(row) === "number") ? "number" : null));
  const draw = (order) => fill(body, {}, order.slice(0, TABLE_ROWS).map((row) => html("tr", {}, columns.map((column, i) => {
    const content = column.show ? column.show(row) : number(column.value(row));
    return html("td", { class: classes[i], "data-tip": content?.length > 70 ? content : null }, content);
  }))));
  const sort = (column, header) => {
    const sign = header.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    body.replaceChildren();
    draw([...rows].sort((a, b) => {
      const x = column.value(a), y = column.value(b);
      return (x == null) - (y == null) || sign * ((x > y) - (x < y));
    }));
  };
  const headers = columns.map((column, i) => html("th", { class: classes[i], onclick: (event) => sort(column, event.target) }, column.name));
  draw(rows);
  return [html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headers)), body)),
    rows.length > TABLE_ROWS && html("p", { class: "note" }, `The first ${number(TABLE_ROWS)} of ${number(rows.length)} rows, in the chosen order.`)];
}
