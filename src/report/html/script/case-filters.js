// Which cases an address means. Links count their cases with this too, so a link's number is that of its list.

const OUTCOMES = ["pass", "missed", "misrouted", "ambiguous", "false_positive", "error"];

const errorsFailTheGate = (router) =>
  gate.evidence?.some((evidence) => evidence.kind === "router_errors" && evidence.router === deciders[router]);

const firedSet = (result) => [...result.fired].sort().join("\n");

const casesAtStake = new Set(present(findingsOfSeverity("error").map(({ harm }) => harm?.requests.map((text) => quotedCase(harm, text)))));

// A gate can fail on the skills or the tokens alone.
const doCasesBlock = cases.some((item) => item.blocking) || deciders.some((_, router) => errorsFailTheGate(router));

// `isGatedOnly`: the gate and the baseline know the gated router's outcomes alone.
const GROUPS = new Map([
  ["all", { words: "All", isOffered: true, holds: () => true }],
  ["blocking", {
    words: "Blocking the gate", isOffered: doCasesBlock, isGatedOnly: true,
    holds: (item, router) => (router === gated ? item.blocking : item.results[router].outcome === "error" && errorsFailTheGate(router)),
  }],
  ["stake", { words: "Quoted by an error", isOffered: casesAtStake.size > 0, holds: (item) => casesAtStake.has(item) }],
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

// A plain word has to be a skill's whole name, or "the" would find every case of `weather`.
const namesSkill = (word, name) => name.split(":").includes(word) || (/[-_:]/.test(word) && name.includes(word));

// A word may be in the request or an earlier turn, name a skill that was expected or fired, or be like `cases.jsonl:12`.
function hasWords(item, router, words) {
  const isFound = (word) =>
    (item.searched ??= [item.intent, ...item.before.map(({ text }) => text)].map(folded).join("\n")).includes(word) ||
    [...item.expected, ...item.results[router].fired].some((name) => namesSkill(word, name.toLowerCase())) ||
    (/:\d+$/.test(word) && folded(item.place).endsWith(word));
  return words.every(isFound);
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
    holds(item, router) && tests.every(([key, test]) => test(item, item.results[router], filters[key])) && hasWords(item, router, words));
}

// What blocks the gate comes first, then what a skill took, then the other failures, each in file order.
function mostUrgentFirst(items, router) {
  const urgency = ({ blocking, results: { [router]: result } }) =>
    (fails(result) ? (blocking && router === gated ? 0 : 2) + (result.outcome === "missed") : 4);
  return items.sort((a, b) => urgency(a) - urgency(b));
}

