// Who loses cases, and to whom: ranked lists, which stay legible where a matrix of all skills would not.

const CONFUSIONS_SHOWN = 8;

// A bar is full at this many cases or more, so that one case never looks like many.
const LEAST_SCALE = 5;

const rankedRow = (target, label, bar, figure) =>
  link(target, { class: "ranked-row" }, html("span", {}, label), bar, html("span", { class: "figure" }, figure));

const missed = (row) => row.cases - row.correct;

const missingSkills = (router) =>
  routers[router].metrics.per_skill.filter((row) => missed(row) > 0).sort((a, b) => missed(b) - missed(a) || a.cases - b.cases);

// How to draw each of `rows`, on one scale.
function missingRow(rows, router) {
  const widest = rows.reduce((most, row) => Math.max(most, row.cases), 1);
  return (row) => rankedRow({ view: "skill", skill: row.skill, router: routerKey(router) }, named(row.skill),
    track(["whole", 0, row.cases / widest], ["lost", 0, missed(row) / widest]), `misses ${outOf(missed(row), row.cases)}`);
}

function confusionLists() {
  const router = chosenRouter();
  const [missing, pairs] = [missingSkills(router), wrongPairs(router)];
  const pairRow = ({ expected, fired, count }) =>
    rankedRow({ view: "cases", router: routerKey(router), expected, wrong: fired },
      [named(expected), html("span", { class: "muted" }, " → "), named(fired)], track(["taken", 0, count / Math.max(LEAST_SCALE, pairs[0].count)]), plural(count, "case"));
  return columns(
    html("div", {}, html("h3", {}, `${capitalised(SKILL)}s that miss their cases`),
      pagedList("missing", missing, CONFUSIONS_SHOWN, missingRow(missing, router), say("Every skill fires on all its cases."))),
    html("div", {}, html("h3", {}, "Expected, and what fired wrongly"),
      pagedList("pairs", pairs, CONFUSIONS_SHOWN, pairRow, say("No skill fired wrongly."))));
}

const confusionSection = () =>
  section("confusion", `Which ${SKILL}s lose requests, and to which others?`, controls(routerControl()), live(["router"], confusionLists));

