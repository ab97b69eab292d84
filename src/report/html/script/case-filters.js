// Which cases an address means. Links count their cases with this too, so a link's number is that of its list.

const OUTCOMES = ["pass", "missed", "misrouted", "ambiguous", "false_positive", "error"];

const errorsFailTheGate = (router) =>
  gate.evidence?.some((evidence) => evidence.kind === "router_errors" && evidence.router === deciders[router]);

const firedSet = (result) => [...result.fired].sort().join("\n");

// `isGatedOnly`: the gate and the baseline know the gated router's outcomes alone.
const GROUPS = new Map([
  ["all", { words: "All", isOffered: true, holds: () => true }],
  ["blocking", {
    words: "Blocking the gate", isOffered: !gate.passed, isGatedOnly: true,
    holds: (item, router) => (router === gated ? item.blocking : item.results[router].outcome === "error" && errorsFailTheGate(router)),
  }],
  ["broken", { words: "Broken", isOffered: baseline, isGatedOnly: true, holds: (item, router) => router === gated && item.change === "broken" }],
  ["fixed", { words: "Fixed", isOffered: baseline, isGatedOnly: true, holds: (item, router) => router === gated && item.change === "fixed" }],
  ["new", { words: "New", isOffered: baseline, holds: (item) => item.change === "new" }],
  ["removed", { words: "Removed", isOffered: baseline, holds: () => false }],
  ["known", {
    words: "Known failures", isOffered: baseline, isGatedOnly: true,
    holds: (item, router) => router === gated && !item.change && fails(item.results[router]),
  }],
  ["lost", { words: "Lost to the budget", isOffered: summary.asSeen, isGatedOnly: true, holds: (item, router) => router === gated && item.lost }],
  ["differ", {
    words: "Routers differ", isOffered: deciders.length > 1,
    holds: (item) => (item.differs ??= new Set(item.results.filter(isDecided).map(firedSet)).size > 1),
  }],
].filter(([, group]) => group.isOffered));

const hasOutcome = (result, outcome) => (outcome === "failing" ? fails(result) : result.outcome === outcome);

// A word is looked for in the request alone. One like `cases.jsonl:12` may also name the case's line.
function hasWords(item, words) {
  item.searched ??= item.intent.toLowerCase();
  return words.every((word) => item.searched.includes(word) || (/:\d+$/.test(word) && item.place.toLowerCase().endsWith(word)));
}

const CASE_FILTERS = {
  outcome: (_, result, outcome) => hasOutcome(result, outcome),
  kind: (item, _, kind) => item.kind === kind,
  origin: (item, _, origin) => item.origin === origin,
  skill: (item, _, name) => item.expected.includes(name),
  expected: (item, _, expectation) => item.expectation === expectation,
  wrong: (_, result, name) => result.wrong.includes(name),
  silent: (_, result) => isDecided(result) && result.fired.length === 0,
  forbidding: (item) => item.expected.length === 0,
};

function casesMatching(filters, router, words = []) {
  const tests = Object.entries(CASE_FILTERS).filter(([key]) => filters[key]);
  const { holds } = GROUPS.get(filters.show) ?? GROUPS.get("all");
  return cases.filter((item) =>
    holds(item, router) && tests.every(([key, test]) => test(item, item.results[router], filters[key])) && hasWords(item, words));
}

// What blocks the gate comes first, then what a skill took, then the other failures, each in file order.
function mostUrgentFirst(items, router) {
  const urgency = ({ blocking, results: { [router]: result } }) =>
    (fails(result) ? (blocking && router === gated ? 0 : 2) + (result.outcome === "missed") : 4);
  return items.sort((a, b) => urgency(a) - urgency(b));
}

