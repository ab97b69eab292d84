// The pieces that views are made of. Text enters the document only through append(), never as markup.

const SERIES_COLOURS = 6;

const present = (children) => [children].flat(Infinity).filter((child) => child != null && child !== false && child !== "");

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of present(children)) node.append(child);
  return node;
}

const html = (name, attributes, ...children) => furnish(document.createElement(name), attributes, children);
const svg = (name, attributes, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

const series = (index) => `series-${index % SERIES_COLOURS}`;
const swatch = (index) => html("span", { class: `swatch name ${series(index)}` }, deciders[index]);
const tag = (text) => text && html("span", { class: "tag" }, text);
const chip = (kind, text = spaced(kind)) => html("span", { class: `chip ${kind}` }, text);
const named = (text) => html("bdi", { class: "name" }, text);

// A sentence of routeval's, in which backticks mark code.
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
const note = (text) => text && html("p", { class: "note" }, prose(text));

// A path may wrap after a slash.
const path = (text) => html("code", { class: "path" }, (text.match(/[^/]*\/|[^/]+/g) ?? []).map((part) => [part, html("wbr", {})]));

// Each section answers the one question that heads it.
const section = (id, question, ...children) =>
  html("section", { id, class: "card", "aria-labelledby": `${id}-title` },
    html("h2", { id: `${id}-title`, tabindex: -1 }, question), children);

const columns = (...children) => html("div", { class: "columns" }, children);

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

// On a narrow screen each row becomes a block, and each cell shows its column's title. An untitled column holds a drawing.
const tableRow = (titles, [first, ...rest]) =>
  html("tr", {}, html("th", { scope: "row" }, first),
    rest.map((cell, index) => html("td", titles[index + 1] ? { "data-title": titles[index + 1] } : { class: "drawing" }, cell)));

const tableAround = (label, titles, body) =>
  html("div", { class: "scroll" },
    html("table", { "aria-label": label },
      html("thead", {}, html("tr", {}, titles.map((title) => html(title ? "th" : "td", title ? { scope: "col" } : {}, title)))), body));

const table = (label, { titles, rows }) =>
  tableAround(label, titles, html("tbody", {}, rows.map((row) => tableRow(titles, row))));

// A figure under its label, with what it covers.
const figureParts = (label, value, ...lines) => [
  html("span", { class: "label" }, label), html("strong", { class: "value" }, value),
  present(lines).map((line) => html("span", { class: "covers" }, line)),
];

