// What every part of the page shares. Text enters the document only through append(), never as markup.

const byId = (id) => document.getElementById(id);
const { summary, comparison, check, answers, routers, cases, strings } = JSON.parse(byId("data").textContent);
const gated = Math.max(0, routers.findIndex((router) => router.name === summary.gate.router));
const SERIES_COLOURS = 6;

byId("page").hidden = false;

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child != null && child !== false && child !== ""));
  return node;
}

const html = (name, attributes, ...children) => furnish(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

const number = (value) => value.toLocaleString("en-US");
const plural = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const series = (index) => `series-${index % SERIES_COLOURS}`;
const swatch = (index) => html("span", { class: `swatch ${series(index)}` }, routers[index].name);
const tag = (text) => text && html("span", { class: "tag" }, text);
const note = (text) => text && html("p", { class: "note" }, text);

// Only exactly 0 and 1 show as 0% and 100%, as in the terminal.
function percent(ratio) {
  if (ratio === 0 || ratio === 1) return `${ratio * 100}%`;
  return `${Math.min(99.9, Math.max(0.1, ratio * 100)).toFixed(1)}%`;
}

// A track with a mark for each [class, from, to], in shares of its width.
function track(...marks) {
  const spans = marks.map(([kind, from, to]) => {
    const mark = html("span", { class: kind });
    mark.style.left = `${from * 100}%`;
    if (to !== undefined) mark.style.width = `${(to - from) * 100}%`;
    return mark;
  });
  return html("span", { class: "track", "aria-hidden": true }, spans);
}

function table(label, { titles, rows }) {
  const head = html("tr", {}, titles.map((title) => html("th", { scope: "col" }, title)));
  const body = rows.map(([first, ...rest]) =>
    html("tr", {}, html("th", { scope: "row" }, first), rest.map((cell) => html("td", {}, cell))));
  const whole = html("table", {}, html("thead", {}, head), html("tbody", {}, body));
  return html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label }, whole);
}

function fillSelect(select, options, value) {
  select.append(...options.map(([optionValue, label]) => html("option", { value: optionValue }, label)));
  select.value = value;
}

const routerOptions = routers.map((router, index) => [index, router.name]);

// Shows `items` a step at a time, so that the document stays small however many there are.
function paged(container, items, step, render, whenEmpty) {
  const list = html("div", { class: "list" });
  const more = html("button", { type: "button", class: "more" });
  const extend = () => {
    const rows = items.slice(list.children.length, list.children.length + step).map(render);
    list.append(...rows);
    const left = items.length - list.children.length;
    more.hidden = left === 0;
    more.textContent = `Show more (${number(left)} left)`;
    return rows[0];
  };
  more.addEventListener("click", () => {
    const first = extend();
    (first.querySelector("summary") ?? first).focus({ preventScroll: true });
  });
  extend();
  container.replaceChildren(items.length > 0 ? list : note(whenEmpty), more);
}

