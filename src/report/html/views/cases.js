// What happened to each request? The list of cases, with its filters.

const CASES_SHOWN = 50;
const CASE_KEYS = ["q", "show", "router", ...Object.keys(CASE_FILTERS)];

const anyOf = (values) => [["", "any"], ...values.map((value) => [value, CASE_KINDS.get(value) ?? spaced(value)])];

// The filters that have a control, each with its options. One with nothing to choose between is left out.
function caseChoices() {
  const occurring = (field) => [...new Set(cases.map((item) => item[field]))].sort();
  const expected = [...new Set([...cases.flatMap((item) => item.expected), ...present(place.skill)])].sort();
  const stored = deciders.length > routers.length ? ["stale", "unasked"] : [];
  return [
    ["Outcome", "outcome", anyOf(["failing", ...OUTCOMES, ...stored])],
    ["Expects", "skill", [["", say("any skill")], ...expected.map((name) => [name, name])]],
    ["Kind", "kind", anyOf(occurring("kind"))],
    ["Origin", "origin", anyOf(occurring("origin"))],
  ].filter(([, key, options]) => options.length > 2 || (key === "skill" && place.skill));
}

// The filters that only a link can set.
const linkedFilters = () => [
  place.wrong && clearButton(place.expected ? `${place.expected} → ${place.wrong}` : `${place.wrong} fired wrongly`, ["expected", "wrong"]),
  place.expected && !place.wrong && clearButton(`expects ${place.expected}`, ["expected"]),
  place.silent && clearButton("nothing fired", ["silent"]),
  place.forbidding && clearButton(say("expects no skill"), ["forbidding"]),
];

// A baseline keeps no request, so a removed case can be found only by its id and what it expected.
const removedCases = (filters) => baseline.removed.filter(({ id, expected, outcome }) =>
  (!filters.outcome || hasOutcome({ outcome }, filters.outcome)) &&
  (!filters.skill || expected.split(/ [+>] /).includes(filters.skill)) &&
  searchWords().every((word) => folded(`${id} ${expected}`).includes(word)));

function removedTable(removed) {
  const cells = ({ id, expected, outcome }) => [html("code", {}, id), skillLink(expected), chip(outcome)];
  return removed.length === 0 ? html("p", { class: "empty" }, "No removed case matches.") : [
    pagedTable("removed-rows", "Removed cases", ["id", "expected", `outcome under ${gate.router}`], removed, CASES_SHOWN, cells),
    note("The baseline does not keep a case's request, kind or origin, so those cannot be searched or filtered. Rewording a case, or changing what it expects, removes it and adds a new one."),
  ];
}

function whyNoCase(group, router) {
  if (!GROUPS.get(group).isGatedOnly || router === gated) return "No case matches. Try fewer words or filters.";
  return html("span", { class: "inline" }, `The gate judges ${gate.router} alone, so there are none under ${deciders[router]}.`,
    link({ ...place, router: null }, {}, `See them under ${gate.router}`));
}

function casesView() {
  const choices = caseChoices();
  const [router, group] = [() => chosenRouter(deciders.length), () => chosen("show", [...GROUPS.keys()])];
  const matching = (show) => {
    // What the address asks for and no control can show must not filter unseen.
    const filters = { ...place, outcome: null, skill: null, kind: null, origin: null, show };
    for (const [, key, options] of choices) filters[key] = chosen(key, options.map(([value]) => value));
    return show === "removed" ? removedCases(filters) : casesMatching(filters, router(), searchWords());
  };
  const status = () => group() === "removed"
    ? `${number(matching("removed").length)} of ${plural(baseline.removed.length, "removed case")}`
    : `${number(matching(group()).length)} of ${plural(cases.length, "case")}, under ${deciders[router()]}`;
  const list = () => group() === "removed"
    ? removedTable(matching("removed"))
    : caseList("case-list", mostUrgentFirst(matching(group()), router()), router(), CASES_SHOWN, whyNoCase(group(), router()));
  const groups = [...GROUPS].map(([value, { words }]) => [value, words]);
  return section("cases", "What happened to each request?",
    !gate.passed && !doCasesBlock && html("p", { id: "not-the-cases" }, "The gate did not fail on any one case. ", link({}, {}, "See why it failed")),
    groups.length > 1 && pillControl("Cases to show", "show", groups, CASE_KEYS, (show) => matching(show).length),
    controls(searchControl(`Words, a "phrase" or a ${SKILL}'s name`), routerControl(deciders.length), choices.map((choice) => selectControl(...choice))),
    html("div", { class: "inline status" }, statusLine(CASE_KEYS, status), live(CASE_KEYS, linkedFilters, html("div", { class: "inline" }))),
    live(CASE_KEYS, list));
}

