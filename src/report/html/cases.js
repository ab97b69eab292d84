// The searchable list of cases. A result is [outcome, fired, story, ranking], with texts as indices into `strings`.

const CASES_SHOWN = 50;
const texts = (indices) => indices.map((index) => strings[index]);
const outcomeOf = ([outcome]) => strings[outcome];
const firedBy = ([, fired]) => texts(fired);
const spaced = (word) => word.replace("_", " ");
const decision = ([outcome, fired]) => `${outcome}:${[...fired].sort()}`;

// Each takes a case and its results under the chosen routers.
const OUTCOME_FILTERS = new Map([
  ["any", () => true],
  ["failing", (_, results) => results.some((result) => outcomeOf(result) !== "pass")],
  ["blocking the gate", (item) => item.blocking],
  ["changed since baseline", (item) => item.change],
  ["routers differ", (item) => new Set(item.results.map(decision)).size > 1],
  ...["pass", "missed", "misrouted", "ambiguous", "false_positive", "error"].map((outcome) =>
    [spaced(outcome), (_, results) => results.some((result) => outcomeOf(result) === outcome)]),
]);

// What blocks the gate comes first, then its router's other failures, each in file order.
const urgency = (item) => (item.blocking ? 0 : outcomeOf(item.results[gated]) === "pass" ? 2 : 1);
cases.sort((a, b) => urgency(a) - urgency(b));

// Set by a row of the confusion view.
let skillFilter = null;

function haystack(item) {
  item.haystack ??= [item.intent, `${strings[item.file]}:${item.line}`, strings[item.expectation], ...item.results.flatMap(firedBy)]
    .join("\n").toLowerCase();
  return item.haystack;
}

function fitsSkillFilter(item, result) {
  const { expected, fired } = skillFilter;
  if (!texts(item.expected).includes(expected)) return false;
  return fired ? item.expected.length === 1 && firedBy(result).includes(fired) : !firedBy(result).includes(expected);
}

const chip = (result) => html("span", { class: `chip ${outcomeOf(result)}` }, spaced(outcomeOf(result)));

// Why a candidate counts for the case, or is passed over.
function role(item, skill) {
  if (item.expected.includes(skill)) return "expected";
  if (item.tolerated?.includes(skill)) return "ambiguous_with";
  return summary.alwaysOn.includes(strings[skill]) && "always on";
}

function reasons(item, result, index) {
  const [, , story, ranking] = result;
  const passed = outcomeOf(result) === "pass" && `fired ${firedBy(result).join(", ") || "nothing"}`;
  const [verdict, ...evidence] = passed ? [passed, ...texts(story)] : texts(story);
  const candidates = ranking.map(([skill, score]) =>
    html("li", {},
      html("span", {}, html("bdi", {}, strings[skill]), tag(role(item, skill))),
      html("span", { class: "figure" }, (score / 1000).toFixed(3))));
  return html("div", {},
    html("h3", {}, swatch(index), " ", chip(result)),
    html("p", {}, verdict), evidence.map(note), candidates.length > 0 && html("ol", { "aria-label": "Ranking" }, candidates));
}

function caseRow(item) {
  const tags = [item.blocking && "blocking", item.change];
  const outcomes = item.results.map((result, index) =>
    html("span", {}, html("span", { class: "router-name" }, `${routers[index].name} `), chip(result)));
  const row = html("details", { class: "case" },
    html("summary", { class: "case-row" },
      html("span", { class: "intent", dir: "auto" }, item.intent),
      html("span", { class: "expectation" }, html("bdi", {}, strings[item.expectation]), tags.map(tag)),
      html("span", { class: "outcomes" }, outcomes)));
  row.addEventListener("toggle", () => row.append(
    html("p", { class: "note" }, html("code", {}, `${strings[item.file]}:${item.line}`), ` · ${strings[item.kind]}`),
    html("div", { class: "answers" }, item.results.map((result, index) => reasons(item, result, index)))), { once: true });
  return row;
}

function showCases() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [router, kind] = [byId("case-router").value, byId("kind").value];
  const hasOutcome = OUTCOME_FILTERS.get(byId("outcome").value);
  const matches = cases.filter((item) => {
    const results = router === "any" ? item.results : [item.results[router]];
    return (kind === "any" || strings[item.kind] === kind)
      && hasOutcome(item, results)
      && (!skillFilter || results.some((result) => fitsSkillFilter(item, result)))
      && words.every((word) => haystack(item).includes(word));
  });
  byId("matches").textContent = `${number(matches.length)} of ${plural(cases.length, "case")}`;
  byId("skill-filter").hidden = !skillFilter;
  if (skillFilter) {
    const { expected, fired } = skillFilter;
    byId("skill-filter").textContent = `Clear: ${fired ? `${expected} → ${fired}` : `${expected} did not fire`}`;
  }
  paged(byId("case-list"), matches, CASES_SHOWN, caseRow, "No case matches. Try fewer words or filters.");
}

function showCasesOf(router, skills) {
  skillFilter = skills;
  byId("search").value = "";
  byId("outcome").value = byId("kind").value = "any";
  byId("case-router").value = router;
  showCases();
  byId("cases").scrollIntoView();
  byId("matches").focus({ preventScroll: true });
}

const asOptions = (names) => names.map((name) => [name, name]);
fillSelect(byId("outcome"), asOptions([...OUTCOME_FILTERS.keys()]), "any");
fillSelect(byId("case-router"), [["any", "any router"], ...routerOptions], gated);
fillSelect(byId("kind"), asOptions(["any", ...new Set(cases.map((item) => strings[item.kind]))]), "any");
byId("cases").style.setProperty("--routers", Math.min(routers.length, 5));
byId("cases").classList.toggle("crowded", routers.length > 5);
byId("case-titles").append(html("span", {}, "intent"), html("span", {}, "expected"),
  html("span", { class: "outcomes" }, routers.map((router) => html("span", {}, router.name))));
for (const id of ["search", "outcome", "case-router", "kind"]) byId(id).addEventListener("input", showCases);
byId("skill-filter").addEventListener("click", () => showCasesOf(byId("case-router").value, null));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.type === "search") return;
  event.preventDefault();
  byId("search").focus();
});
showCases();
