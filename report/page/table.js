// Sortable tables, a page of rows at a time.
const PAGE_ROWS = 300;

// A column is {name, value(row), show(row)?, class?}. `key` names the table's order in a link. The table opens at
// the row that `isMarked`, if there is one.
function table(key, columns, rows, isMarked = () => false) {
  const body = html("tbody"), pager = html("div", { class: "controls" });
  const classes = columns.map((column) => column.class ?? (rows.some((row) => typeof column.value(row) === "number") ? "number" : null));
  let order = rows;
  const draw = (first) => {
    const shown = order.slice(first, first + PAGE_ROWS);
    body.replaceChildren(...shown.map((row) => html("tr", { class: isMarked(row) ? "marked" : null },
      columns.map((column, i) => html("td", { class: classes[i] }, column.show ? column.show(row) : number(column.value(row)))))));
    const turn = (name, to) => html("button", { disabled: to < 0 || to >= rows.length ? "" : null, onclick: () => draw(to) }, name);
    if (rows.length > PAGE_ROWS)
      pager.replaceChildren(turn("Previous", first - PAGE_ROWS), turn("Next", first + PAGE_ROWS), `Rows ${number(first + 1)} to ${number(first + shown.length)} of ${number(rows.length)}`);
  };
  // The order is a column's name, after "-" if it descends.
  const sort = () => {
    const wanted = view.get(`sort.${key}`) ?? "", sign = wanted.startsWith("-") ? -1 : 1;
    const column = columns.find((other) => other.name === wanted.slice(sign < 0 ? 1 : 0));
    for (const [i, header] of headers.entries())
      header.setAttribute("aria-sort", columns[i] !== column ? "none" : sign > 0 ? "ascending" : "descending");
    if (!column) return;
    order = rows.map((row) => [column.value(row), row]).sort(([x], [y]) => (x == null) - (y == null) || sign * ((x > y) - (x < y))).map(([, row]) => row);
  };
  const choose = (name) => {
    view.set(`sort.${key}`, view.get(`sort.${key}`) === `-${name}` ? name : `-${name}`);
    sort();
    draw(0);
    frame.scrollTop = 0;
  };
  const headers = columns.map((column, i) => html("th", { class: classes[i], scope: "col", onclick: () => choose(column.name) }, html("button", {}, column.name)));
  const frame = html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headers)), body));
  sort();
  const marked = view.get(`sort.${key}`) ? 0 : Math.max(order.findIndex(isMarked), 0);
  draw(marked - (marked % PAGE_ROWS));
  return [frame, pager];
}

// Call once the tables are in the page.
function scrollToMarks(within) {
  for (const frame of within.querySelectorAll(".scroll:not(:has([aria-sort$=ending]))")) {
    const row = frame.querySelector(".marked");
    if (row) frame.scrollTop = row.offsetTop - frame.clientHeight / 2;
  }
}
