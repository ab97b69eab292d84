// What changed since the baseline or the revision: the cases, the skills, and the harms that stay below the bar.

const CHANGES_SHOWN = 12;

function caseChanges() {
  const counted = (show) => (show === "removed" ? baseline.removed.length : casesMatching({ show }, gated).length);
  const entry = (show) => {
    const [count, { words }] = [counted(show), GROUPS.get(show)];
    const parts = [words, html("span", { class: "count" }, number(count))];
    return count > 0 ? link({ view: "cases", show }, { class: `pill ${show}` }, parts) : html("span", { class: `pill none ${show}` }, parts);
  };
  return html("div", { class: "pills" }, ["broken", "fixed", "new", "removed", "known"].map(entry));
}

function skillChanges() {
  const renamed = changes.renamed.map(([old, now]) => html("span", {}, named(old), " → ", skillLink(now)));
  const kinds = [
    ["Added", changes.added.map((name) => skillLink(name))],
    ["Edited", changes.edited.map((name) => skillLink(name))],
    ["Renamed", renamed],
    ["Deleted", changes.deleted.map(named)],
  ].filter(([, entries]) => entries.length > 0);
  const line = ([verb, entries]) => [html("dt", {}, verb), html("dd", { class: "inline" }, entries.slice(0, CHANGES_SHOWN),
    entries.length > CHANGES_SHOWN && `and ${number(entries.length - CHANGES_SHOWN)} more`)];
  return kinds.length > 0 ? html("dl", {}, kinds.map(line)) : Object.keys(changes.tokensBefore).length > 0 && html("p", {}, "No description changed.");
}

function changesSection() {
  if (!baseline && !changes) return null;
  const nearHarms = findings.filter((found) => found.harm && found.severity !== "error");
  return section("changes", "What changed?",
    html("p", { class: "note" }, "Since ", path(changes?.since ?? baseline.file), baseline && `, with cases under ${gate.router}`, "."),
    baseline && caseChanges(),
    changes && skillChanges(),
    check ? check.changes.slice(1).map((sentence) => html("p", {}, sentence)) : baseline && html("p", { id: "token-change" }, `${capitalised(baseline.tokens)}.`),
    nearHarms.length > 0 && [html("h3", {}, "Harms that do not fail the gate"), pagedList("near-harms", nearHarms, EVIDENCE_SHOWN, findingRow)]);
}

