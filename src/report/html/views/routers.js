// How often is each router right, on which cases, and is one really better?

const ORIGIN_TITLES = { written: "written", mined: "mined", generated: "generated (model-labelled)" };

const routerName = (index) => [swatch(index), tag(index === gated && "gated"), tag(routers[index].isProxy && "proxy")];

function accuracyTable() {
  const row = ({ rates, metrics }, index) => {
    const drawing = metrics.accuracy_interval && track(["interval", ...metrics.accuracy_interval], ["dot", metrics.accuracy]);
    drawing?.classList.add(series(index));
    return [
      routerName(index), html("strong", {}, rates.accuracy), drawing, rates["95% CI"], rates.echo, rates.paraphrase, percent(metrics.null.accuracy),
      rates["nDCG@5"],
      casesLink({ router: routerKey(index), outcome: "failing" }, number(metrics.cases - metrics.passed)),
    ];
  };
  return table("Accuracy", { titles: ["router", "accuracy", "", "95% CI", "echo", "paraphrase", "null", "nDCG@5", "failing"], rows: routers.map(row) });
}

function originTable() {
  const origins = Object.keys(ORIGIN_TITLES).filter((origin) => routers[0].metrics.by_origin?.[origin]);
  const row = ({ metrics }, index) => [swatch(index), ...origins.map((origin) => {
    const { accuracy, cases: total } = metrics.by_origin[origin];
    return casesLink({ router: routerKey(index), origin }, `${percent(accuracy)} of ${number(total)}`);
  })];
  const titles = ["router", ...origins.map((origin) => ORIGIN_TITLES[origin])];
  return origins.length > 0 && [html("h3", {}, "By who wrote the case"), table("Accuracy by origin", { titles, rows: routers.map(row) })];
}

const accuracySection = () =>
  section("accuracy", "How often is each router right?",
    accuracyTable(), originTable(),
    note(present([
      check && `Replayed on ${check.routedOn}.`,
      "95% CI is the range in which the true accuracy probably lies.",
      say("An echo case repeats its skill's trigger or name, a paraphrase asks in other words, and a null case expects no skill."),
      say("nDCG@5 is 1 when the expected skill always ranks first, and less the lower it ranks."),
      routers.some(({ name }) => hasHook(name)) && `${capitalised(everydayRate())}.`, summary.proxyNote, summary.toolsNote, summary.alwaysOnNote,
    ]).join(" ")));

function outcomesSection() {
  const counts = ([name, ...cells], index) => [swatch(index), ...cells.map((cell, column) =>
    (column < OUTCOMES.length && cell !== "0" ? casesLink({ router: routerKey(index), outcome: OUTCOMES[column] }, cell) : cell))];
  const ranks = ({ rates, metrics, latency }, index) =>
    [swatch(index), rates["hit@1"], percent(metrics.hit_at_3), rates["hit@5"], rates.MRR, rates["nDCG@5"], ...latency];
  return section("outcomes", "How do they go wrong?",
    table("Outcomes", { titles: comparison.outcomes.titles, rows: comparison.outcomes.rows.map(counts) }),
    html("h3", {}, "Ranks and times"),
    table("Ranks and latency", { titles: ["router", "hit@1", "hit@3", "hit@5", "MRR", "nDCG@5", "p50", "p99"], rows: routers.map(ranks) }),
    note(`Ranks cover the ${plural(routers[0].metrics.ranked_cases, "case")} with one expected skill: hit@3 is how often it is among the first three, and MRR the mean of 1 over its rank. p50 and p99 are the median and the 99th percentile of the time per request.`));
}

const comparisonSection = () =>
  routers.length > 1 && section("comparison", "Is one really better?",
    comparison.verdict.map((sentence) => html("p", { class: "conclusion" }, sentence)),
    table("Paired tests", comparison.pairs), note(comparison.pairs.note), comparison.notes.map(note));

const routersView = () => [accuracySection(), thresholdSection(), comparisonSection(), outcomesSection()];

