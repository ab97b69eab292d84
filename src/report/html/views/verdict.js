// Did it pass, and if not, why? The verdict, its headline figures, and the evidence for each reason.

const EVIDENCE_SHOWN = 3;

const CASE_EVIDENCE = new Map([
  ["broken_cases", { show: "broken" }],
  ["new_failures", { show: "new", outcome: "failing" }],
  ["failures", { outcome: "failing" }],
  ["failed_paraphrases", { outcome: "failing", kind: "paraphrase" }],
  ["false_positives", { outcome: "false_positive", forbidding: "1" }],
  ["router_errors", { outcome: "error" }],
  ["blocking", { show: "blocking" }],
]);

// Where a reason leads, how many things are there, and the first few of them.
function follow(evidence) {
  if (CASE_EVIDENCE.has(evidence.kind)) {
    const router = evidence.router ? deciders.indexOf(evidence.router) : gated;
    const filters = CASE_EVIDENCE.get(evidence.kind);
    const items = mostUrgentFirst(casesMatching(filters, router), router);
    const sample = () => [caseTitles(), items.slice(0, EVIDENCE_SHOWN).map((item) => caseRow(item, router))];
    const open = items.length === 1 ? items[0].index : null;
    return { target: { view: "cases", ...filters, router: routerKey(router), open }, count: items.length, noun: "case", sample };
  }
  if (evidence.kind === "diagnostics") {
    const errors = findingsOfSeverity("error").filter((found) => !evidence.code || found.code === evidence.code);
    const sample = () => errors.slice(0, EVIDENCE_SHOWN).map(findingRow);
    return { target: { view: "findings", severity: "error", code: evidence.code }, count: errors.length, noun: "error", sample };
  }
  if (evidence.kind === "low_recall") {
    const below = missingSkills(gated).filter((row) => row.recall < evidence.floor);
    const sample = () => below.slice(0, EVIDENCE_SHOWN).map(missingRow(below, gated));
    return { target: { view: "skills", below: evidence.floor, sort: "recall", section: "skills" }, count: below.length, noun: "skill", sample };
  }
  return { target: evidence.kind === "tokens" ? { view: "cost" } : cases.length > 0 && { view: "cases" }, count: 0 };
}

// An older record does not say which reason has which evidence, so it gets all that there is.
const leads = gate.evidence
  ? () => gate.reasons.map((reason, index) => ({ reason, ...follow(gate.evidence[index] ?? {}) }))
  : () => [
    { reason: "cases that block the gate", ...follow({ kind: "blocking" }) },
    { reason: "errors in the files", ...follow({ kind: "diagnostics" }) },
  ].filter(({ count }) => count > 0 && !gate.passed);

// Only the paired test can call a router the best. The highest accuracy may be chance, or come from echo cases.
function standing() {
  const isIdle = (name) => name === "trigger" && summary.library.skills_with_triggers === 0;
  const ranked = routers.filter(({ name, metrics }) => metrics.accuracy !== null && !isIdle(name)).sort((a, b) => b.metrics.accuracy - a.metrics.accuracy);
  const figures = ranked.map(({ name, metrics }) => `${name} ${percent(metrics.accuracy)}`).join(", ");
  return ranked.length > 1 && html("p", { id: "standing" },
    comparison.best ? ["The best router is ", html("strong", {}, comparison.best)] : "No router is clearly the best", `. Accuracy: ${figures}. `,
    link({ view: "routers", section: "comparison" }, {}, "Compare them"));
}

function verdictCard(followed) {
  const reasons = gate.reasons.map((reason, index) => {
    const target = gate.evidence ? followed[index].target : followed.length === 1 && followed[0].target;
    return html("li", {}, target ? link(target, {}, capitalised(reason)) : capitalised(reason));
  });
  const judged = routers.length === 0 ? "" : ` The verdict is on the ${gate.router} router, because ${gate.chosen_because}.`;
  return html("section", { id: "verdict", class: "card", "aria-labelledby": "verdict-title" },
    html("h2", { id: "verdict-title", class: `badge ${summary.verdict.style}`, tabindex: -1 }, summary.verdict.word),
    html("div", {},
      reasons.length > 0 && html("ul", { class: "reasons" }, reasons),
      html("p", { class: gate.passed ? "lead" : "" }, summary.census),
      standing(),
      note(summary.nothingGated ?? `The gate requires that ${summary.rules}.${judged}`)));
}

const tile = (id, target, ...parts) => link(target, { id, class: "card tile" }, figureParts(...parts));

function agentTile({ router, accuracy, passed, fresh, stale }, index) {
  const target = deciders.includes(router) ? { view: "cases", router } : { view: "skills" };
  return tile(`tile-agent-${index}`, target, `Accuracy of ${router}`, percent(accuracy),
    `${outOf(passed, fresh)} of its own answers`, stale > 0 && `not known while ${plural(stale, "answer")} ${stale === 1 ? "is" : "are"} stale`,
    hasHook(router) && everydayRate());
}

function routerTile({ name, isProxy, metrics }) {
  return tile("tile-accuracy", { view: "routers" }, [`Accuracy of ${name}`, tag(isProxy && "proxy")], percent(metrics.accuracy),
    `${outOf(metrics.passed, metrics.cases)} cases`,
    metrics.paraphrase.cases > 0 && `${percent(metrics.paraphrase.accuracy)} of ${plural(metrics.paraphrase.cases, "paraphrase")}`,
    hasHook(name) && everydayRate());
}

const PAID_FOR = new Map([["in-full", "tools, listed in full"], ["tiered", "manifest and tier B"], ["manifest-uncapped", "manifest, no budget"]]);

function tokensTile() {
  const [label, uncut] = [areTools ? "Tokens per turn" : "Tokens paid per turn", cost.record.tokens_per_turn];
  const limited = (paid) => failsOnTokens && !paid.includes(uncut) && `the limit applies to ${number(uncut)}, with nothing cut`;
  if (!check || areTools) {
    const before = baseline?.tokensBefore;
    const isComparable = before != null && cost.paid?.tokens === cost.record.tokens_per_turn;
    return cost.paid && tile("tile-tokens", { view: "cost" }, label, number(cost.paid.tokens),
      `${cost.record.runtime}'s ${PAID_FOR.get(cost.paid.name) ?? "manifest"}`,
      cost.paid.name === "manifest-uncapped" && "--runtime prices your own agent",
      limited([cost.paid.tokens]),
      isComparable && `${before === cost.paid.tokens ? "unchanged" : signed(cost.paid.tokens - before)} since the baseline`);
  }
  const paid = check.agents.map((agent) => agent.tokens_per_turn);
  const [least, most] = [Math.min(...paid), Math.max(...paid)];
  const line = ({ name, tokens_per_turn: now }) => {
    const change = now - (changes?.tokensBefore[name] ?? now);
    return `${paid.length > 1 ? `${number(now)} on ${name}` : `${name}'s manifest`}${change === 0 ? "" : ` (${signed(change)})`}`;
  };
  return paid.length > 0 &&
    tile("tile-tokens", { view: "cost" }, label, `${least < most ? `${number(least)} to ` : ""}${number(most)}`, check.agents.map(line), limited(paid));
}

function findingsTile() {
  const { checked, findings: flagged } = summary.privacy;
  return tile("tile-findings", { view: "findings" }, "Findings", plural(findingsOfSeverity("error").length, "error"),
    `${plural(findingsOfSeverity("warning").length, "warning")}, ${plural(findingsOfSeverity("note").length, "note")}`,
    cases.length > 0 && `privacy: ${checked ? plural(flagged, "finding") : "not checked"}`);
}

function skillsTile() {
  const target = { view: "skills" };
  if (routers.length === 0) {
    return tile("tile-skills", target, `${capitalised(SKILL)}s`, number(summary.library.skills), `${plural(check.lookAlikes.length, "pair")} hard to tell apart`);
  }
  const { per_skill: rows } = routers[gated].metrics;
  const tested = rows.filter((row) => row.cases > 0).length;
  return tile("tile-skills", target, `${capitalised(SKILL)}s that miss a case`, outOf(missingSkills(gated).length, tested),
    `under ${gate.router}`, `${plural(rows.filter((row) => row.stolen > 0).length, SKILL)} fired wrongly`);
}

function causesSection(followed) {
  const cause = ({ reason, target, count, noun, sample }) =>
    html("div", { class: "cause" },
      html("div", { class: "titled" }, html("h3", {}, capitalised(reason)), count > EVIDENCE_SHOWN && link(target, {}, `See all ${plural(count, noun)}`)),
      sample());
  const shown = followed.filter(({ count }) => count > 0);
  return shown.length > 0 && section("causes", "Why did it fail?", shown.map(cause), (gate.advice ?? []).map(note));
}

// One of each kind, so that no kind fills the list. Harms are among the changes.
function warningsSection() {
  const warnings = findingsOfSeverity("warning");
  const kinds = [...groupBy(warnings.filter((found) => !found.harm), ({ code }) => code).values()].slice(0, EVIDENCE_SHOWN);
  return kinds.length > 0 && section("warnings", "What is worth fixing?", kinds.map(([first]) => findingRow(first)),
    warnings.length > kinds.length && html("p", {}, link({ view: "findings", severity: "warning" }, {}, `See all ${plural(warnings.length, "warning")}`)));
}

function truncationSection() {
  const lost = casesMatching({ show: "lost" }, gated);
  return section("truncation", "Which cases fail because the agent's budget cuts text?", html("p", {}, lost.length === 0
    ? `No case, under ${gate.router}.`
    : casesLink({ show: "lost" }, `${plural(lost.length, "case")} that ${gate.router} would pass on the whole text`)));
}

function verdictView() {
  const followed = leads();
  const causes = causesSection(followed);
  const isProxyTiled = routers.length > 0 && !answers.some(({ router }) => router === gate.router);
  return [
    verdictCard(followed),
    html("div", { class: "tiles" }, answers.map(agentTile), isProxyTiled && routerTile(routers[gated]), tokensTile(), skillsTile(), findingsTile()),
    causes,
    changesSection(),
    summary.asSeen && truncationSection(),
    answers.map(answersSection),
    hooks.map(hookEffectSection),
    check && !areTools && manifestsSection(),
    warningsSection(),
    routers.length > 0 && accuracySection(),
    html("div", { class: "next" }, !causes && (gate.advice ?? []).map(note), (cases.length === 0 || !gate.passed) && note(check?.next)),
  ];
}

