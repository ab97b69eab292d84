// The verdict, the routers' figures, and the problems in the files.

function showVerdict() {
  const { gate } = summary;
  byId("library").textContent = summary.library === "." ? "" : summary.library;
  const facts = [["Gate", summary.terms], ...summary.facts];
  byId("verdict").append(
    html("strong", { class: `badge ${gate.passed ? "pass" : "error"}` }, gate.passed ? "PASS" : "FAIL"),
    html("div", {},
      html("p", { class: "census" }, summary.census),
      gate.reasons.length > 0 && html("ul", { class: "reasons" }, gate.reasons.map((text) => html("li", {}, text))),
      html("dl", {}, facts.flatMap(([label, text]) => [html("dt", {}, label), html("dd", {}, text)]))));
}

function routerRow(router, index) {
  const { rates, interval } = router;
  const plot = interval && track(["interval", ...interval], ["dot", router.accuracy]);
  plot?.classList.add(series(index));
  return [
    [swatch(index), index === gated && tag("gated")],
    html("strong", {}, rates.accuracy), plot, rates["95% CI"], rates.echo, rates.paraphrase, router.nullRejected,
    rates["hit@1"], rates["hit@5"], ...router.latency,
  ];
}

function showRouters() {
  const titles = ["router", "accuracy", "0 to 100%", "95% CI", "echo", "paraphrase", "null", "hit@1", "hit@5", "p50", "p99"];
  const hasPairs = comparison.pairs.rows.length > 0;
  furnish(byId("routers"), {}, [
    table("Accuracy and latency", { titles, rows: routers.map(routerRow) }),
    note(`An echo case holds its skill's trigger or name. ${summary.proxyNote}`),
    comparison.verdict.map((sentence) => html("p", { class: "finding" }, sentence)),
    comparison.notes.map(note),
    html("details", { class: "aside" },
      html("summary", {}, hasPairs ? "Outcomes and paired tests" : "Outcomes"),
      table("Outcomes", summary.outcomes),
      hasPairs && [table("Paired tests", comparison.pairs), note(comparison.pairs.note)]),
  ]);
}

// A check leads with the agents and the problems in the files, and may have no cases.
function showAgents() {
  const section = html("section", { id: "agents", class: "card" },
    html("h2", {}, check.headline), table("What each agent lists", check.agents), check.notices.map(note),
    check.lookAlikes.length > 0 && [html("h3", {}, "Hard to tell apart"), html("ul", {}, check.lookAlikes.map((pair) => html("li", {}, pair)))],
    note(check.next));
  byId("verdict").after(section, byId("diagnostics"));
  if (routers.length === 0) document.querySelectorAll("nav, #routers, main > .columns, #confusion, #cases").forEach((part) => part.remove());
}

// What a real agent answered comes before what any proxy guesses.
function showAnswers() {
  byId("verdict").after(...answers.map((one) =>
    html("section", { class: "card answers" },
      html("h2", {}, one.headline), one.remarks.map(note), one.rows.length > 0 && table("How often each skill fires", one))));
}

function showDiagnostics() {
  const row = (found) =>
    html("div", { class: "diagnostic", tabindex: -1 },
      html("span", { class: `chip ${found.severity}` }, found.severity), " ",
      html("code", {}, `${found.file}:${found.line}`), " ", tag(found.code),
      html("p", {}, found.message), note(found.help));
  byId("diagnostics").hidden = summary.diagnostics.length === 0;
  paged(byId("diagnostic-list"), summary.diagnostics, 20, row, "None.");
}

showVerdict();
if (check) showAgents();
showAnswers();
if (comparison) showRouters();
showDiagnostics();

