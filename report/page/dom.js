// Building blocks. Data only ever becomes text nodes and attribute values, never markup.
const DATA = JSON.parse(document.getElementById("data").textContent);
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8a5fc0", "#7f7f7f", "#a0685a", "#b5b529"];
// Pictures are drawn in the colours of paper, and page.css replaces these on a dark screen.
const INK = "#1c2430", SOFT = "#5d6878", LINE = "#dde2e9", PANEL = "#f0f3f7", LOAD = "#c5e3d8";
const FONT = 'Helvetica, Arial, "Liberation Sans", sans-serif', FONT_SIZE = 12;
const NAME_LENGTH = 80, TIP_LENGTH = 600;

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

const RULE = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${FONT_SIZE}px ${FONT}` });
const textWidth = (text) => RULE.measureText(text).width;

const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const distinct = (values) => [...new Set(values)];
const ranked = (shares) => Object.entries(shares).sort((a, b) => b[1] - a[1]);
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
const withoutFolders = (path) => path.split("/").at(-1);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Making a formatter takes far longer than using one.
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }), SIGNIFICANT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const number = (value) => (typeof value === "number" ? (Math.abs(value) >= 1000 ? WHOLE : SIGNIFICANT).format(value) : String(value ?? ""));

function scaled(value, base, units) {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log(value || 1) / Math.log(base) + 1e-9)));
  return `${number(value / base ** power)} ${units[power]}`;
}
const bytes = (value) => scaled(value, 1000, ["B", "kB", "MB", "GB", "TB"]);
const duration = (us) => scaled(us, 1000, ["µs", "ms", "s"]);
// Config sizes read best in binary units.
const setting = (key, value) =>
  typeof value === "number" && DATA.key_units[key] === "bytes" ? scaled(value, 1024, ["B", "KiB", "MiB", "GiB"]) : number(value);

// A long C++ name loses its innermost template arguments first.
function briefName(name) {
  let brief = name;
  for (let kept = 3; kept >= 0 && brief.length > NAME_LENGTH; kept--) {
    let depth = 0;
    brief = name.replace(/[<>]|[^<>]+/g, (part) => {
      if (part === "<") return ++depth <= kept ? part : depth === kept + 1 ? "<…" : "";
      if (part === ">") return depth-- <= kept + 1 ? part : "";
      return depth <= kept ? part : "";
    });
  }
  return brief;
}

// What the reader has chosen is kept after the address's #, so that a link shows the same.
const view = {
  values: new URLSearchParams(location.hash.slice(1)),
  get: (key) => view.values.get(key),
  set(key, value) {
    if (value == null) view.values.delete(key);
    else view.values.set(key, value);
    // Browsers ignore a flood of changes, as from a drag, and a notebook's frame has no address to change.
    clearTimeout(view.timer);
    if (location.protocol !== "about:") view.timer = setTimeout(() => history.replaceState(null, "", `#${view.values}`), 100);
  },
  // The one of `options` that the link names, or else the default.
  among: (key, options, usual = options[0]) => options.find((option) => String(option) === view.get(key)) ?? usual,
};

function showTip(x, y, text) {
  const tip = document.getElementById("tip"), { clientWidth, clientHeight } = document.documentElement;
  tip.hidden = !text;
  tip.textContent = text?.length > TIP_LENGTH ? `${text.slice(0, TIP_LENGTH)}…` : (text ?? "");
  tip.style.left = `${Math.max(8, Math.min(x + 14, clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.max(8, y + tip.offsetHeight + 24 > clientHeight ? y - tip.offsetHeight - 12 : y + 16)}px`;
}

const card = (title, note, content, wide = false, ...buttons) =>
  html("section", { class: wide ? "wide" : null }, html("div", { class: "title" }, html("h2", {}, title), buttons), note && html("p", { class: "note" }, note), content);
const cards = (...content) => html("div", { class: "cards" }, content);

// Warnings qualify the verdict, so they follow it at once.
function heading(title, note, verdict, warnings, figures) {
  const items = warnings.map((text) => html("li", {}, text)), more = items.splice(items.length > 5 ? 4 : 5);
  document.title = `warpsim: ${title}`;
  return html("header", {}, html("div", { class: "title" }, html("h1", {}, title), html("button", { id: "theme", onclick: switchTheme }, "Dark or light")),
    html("p", { class: "note" }, note), html("p", { class: "verdict" }, verdict),
    items.length > 0 && html("ul", { class: "warnings" }, items, more.length > 0 && html("li", {}, html("details", {}, html("summary", {}, `${more.length} more warnings`), html("ul", {}, more)))),
    html("div", { class: "figures" }, figures.filter(Boolean).map(([value, name]) => html("span", {}, html("b", {}, value), name))));
}

const legend = (entries) => html("div", { class: "legend" },
  entries.map(([name, colour, tip]) => html("span", { "data-tip": tip }, html("i", { style: `background:${colour}` }), name)));

// A menu for `view`'s key. `redraw` may replace it, and then its successor gets the focus.
function choice(name, key, options, chosen, redraw, show = String) {
  const change = (event) => {
    view.set(key, options[event.target.selectedIndex]);
    redraw();
    fitPictures();
    document.getElementsByName(key)[0]?.focus();
  };
  return html("label", {}, `${name} `, html("select", { name: key, onchange: change },
    options.map((option) => html("option", { selected: option === chosen ? "" : null }, show(option)))));
}
