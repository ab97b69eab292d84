// One case. Closed, it shows what was expected and what fired; open, what each router made of it, and why.

const CASE_TITLES = ["request", "expected", "fired", "outcome"];

const caseTitles = () => html("div", { class: "case-row titles", "aria-hidden": true }, CASE_TITLES.map((title) => html("span", {}, title)));

// Why a candidate counts for the case, or is passed over.
function candidateRole(item, skill) {
  if (item.expected.includes(strings[skill])) return "expected";
  if (item.tolerated?.includes(skill)) return "may fire too";
  return summary.library.always_on.includes(strings[skill]) && "always on";
}

function decision(item, result, index) {
  const [verdict, ...evidence] = texts(result.story);
  const candidates = result.ranking.map(([skill, score]) =>
    html("li", {},
      html("span", {}, named(strings[skill]), tag(candidateRole(item, skill))),
      html("span", { class: "figure" }, (score / 1000).toFixed(3))));
  return html("div", {},
    html("h3", {}, swatch(index), " ", chip(result.outcome)),
    html("p", {}, verdict), evidence.map((line) => html("p", { class: "note" }, line)),
    candidates.length > 0 && html("ol", { "aria-label": "Ranking" }, candidates));
}

function caseDetails(item, router) {
  const involved = [...new Set([...item.expected, ...item.results[router].fired])].filter((name) => skillNames.has(name));
  return html("div", { class: "case-details" },
    html("p", { class: "inline" }, path(item.place), tag(CASE_KINDS.get(item.kind) ?? item.kind), tag(item.origin), involved.map((name) => skillLink(name, router))),
    item.before.length > 0 && [
      html("h3", {}, "Earlier turns, which offline routers do not read"),
      html("dl", { class: "turns" }, item.before.map(({ role, text }) =>
        [html("dt", {}, role === "user" ? "User" : "Agent"), html("dd", { dir: "auto" }, text)])),
    ],
    html("div", { class: "decisions" }, item.results.map((result, index) => decision(item, result, index))));
}

function firedCell(result) {
  const names = result.fired.map((name) => html("bdi", { class: result.wrong.includes(name) ? "name wrong" : "name" }, name));
  const silence = isDecided(result) && result.outcome !== "error" ? "nothing" : "-";
  return html("span", { class: "fired", "data-title": "fired" },
    names.length > 0 ? names.map((name, index) => [index > 0 && ", ", name]) : html("span", { class: "muted" }, silence));
}

function caseRow(item, router) {
  const result = item.results[router];
  const change = (router === gated || item.change === "new") && item.change;
  const row = html("details", { class: "case", "data-case": item.index },
    html("summary", { class: "case-row" },
      html("span", { class: "intent", dir: "auto" }, item.intent,
        item.before.length > 0 && html("span", { class: "muted" }, " after “", html("bdi", {}, item.before.at(-1).text), "”")),
      html("span", { class: "expected", "data-title": "expected" }, named(item.expectation)),
      firedCell(result),
      html("span", { class: "outcome" }, chip(result.outcome), tag(change), tag(item.origin !== "written" && item.origin))));
  const fill = () => row.children.length === 1 && row.append(caseDetails(item, router));
  if (place.open === String(item.index)) {
    row.open = true;
    fill();
  }
  row.firstChild.addEventListener("click", () => {
    fill();
    if (!row.open || place.open === String(item.index)) choose({ open: row.open ? null : String(item.index) }, { isStep: false });
  });
  // A browser's own search can open it too.
  row.addEventListener("toggle", fill);
  return row;
}

// A linked case that lies far down comes first, so that the rows before it need not be drawn.
function caseList(id, items, router, step, whenEmpty) {
  const opened = items.findIndex((item) => String(item.index) === place.open);
  if (opened >= firstShown(id, step)) items.unshift(...items.splice(opened, 1));
  return [items.length > 0 && caseTitles(), pagedList(id, items, step, (item) => caseRow(item, router), whenEmpty)];
}

