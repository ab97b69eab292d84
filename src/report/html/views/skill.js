// One skill: what the agent sees of it, what it costs, its cases, whom it loses to and whom it takes from.

const SKILL_CASES_SHOWN = 15;
const DESCRIBED = ["whole", "cut"];

// What follows `start` in `whole`, if that is how it starts. Agents change spaces and signs, so only letters count.
function remainder(whole, start) {
  const letters = (text) => [...text.matchAll(/[\p{L}\p{N}]/gu)];
  const [all, kept] = [letters(whole), letters(start)];
  const isStart = kept.length > 0 && kept.length < all.length && kept.every(([letter], index) => letter === all[index][0]);
  if (!isStart) return "";
  const last = all[kept.length - 1];
  return whole.slice(whole.startsWith(start) ? start.length : last.index + last[0].length);
}

// The manifest's text, with the end that it leaves out struck through: a budget cut it, or the agent sends no `when_to_use`.
function shownText(skill, { reach, shown = skill.description }) {
  if (!DESCRIBED.includes(reach)) return null;
  const kept = reach === "cut" ? shown.replace(/(…|\.\.\.)$/, "") : shown;
  const rest = remainder(skill.description, kept);
  return [
    html("blockquote", { dir: "auto" }, rest ? [kept, html("del", {}, rest)] : shown),
    note(rest && "What is struck out never reaches the model."),
  ];
}

function sightSection(skill) {
  const alike = groupBy(skill.listings, ({ reach, shown }) => `${reach} ${shown}`);
  const listing = (same) => [
    html("p", { class: "inline" }, html("strong", {}, same.map(({ agent }) => agent).join(", ")), chip(same[0].reach, REACH_WORDS[same[0].reach])),
    shownText(skill, same[0]),
  ];
  const isUnseen = skill.listings.every(({ reach }) => !DESCRIBED.includes(reach));
  const triggers = skill.triggers ?? [];
  return section("sight", "What does the agent see of it?",
    [...alike.values()].map(listing),
    isUnseen && skill.description && [html("h3", {}, "Its description, which no manifest shows"), html("blockquote", { class: "muted", dir: "auto" }, skill.description)],
    triggers.length > 0 && [
      html("h3", {}, skill.resolver_tokens === undefined ? "Its triggers, which no model is shown" : "Its triggers, in the resolver"),
      html("p", { class: "phrases" }, triggers.map((phrase) => html("bdi", {}, phrase))),
    ]);
}

function skillCostSection(skill) {
  const condition = ({ tokens, reach }) =>
    (tokens === 0 || reach === "whole" ? "" : reach === "not_listed" ? ", if its budget let it in" : ", before any budget");
  const listed = (listing) => [`every turn, on ${listing.agent}${condition(listing)}`, number(listing.tokens)];
  const rows = skill.listings.map(listed);
  if (skill.resolver_tokens !== undefined) rows.push(["when the resolver is read", number(skill.resolver_tokens)]);
  if (skill.body_tokens !== undefined && skill.kind !== "tool") rows.push(["once it is chosen: the whole file", number(skill.body_tokens)]);
  return section("skill-cost", "What does it cost, in tokens?",
    rows.map(([when, tokens]) => html("p", { class: "pair" }, html("span", {}, when), html("strong", {}, tokens))));
}

function rivalList(id, rows, whenEmpty) {
  const most = rows.reduce((largest, { count }) => Math.max(largest, count), LEAST_SCALE);
  const row = ({ label, count, filters, colour }) =>
    rankedRow({ view: "cases", ...filters }, label, track([colour, 0, count / most]), plural(count, "case"));
  return pagedList(id, rows, CONFUSIONS_SHOWN, row, whenEmpty);
}

function losesTo(name, router) {
  const [own, shared] = [casesMatching({ skill: name }, router), { skill: name, router: routerKey(router) }];
  const rows = tally(own.flatMap((item) => item.results[router].wrong)).map(([rival, count]) =>
    ({ label: named(rival), count, filters: { ...shared, wrong: rival }, colour: "taken" }));
  const silent = casesMatching({ skill: name, silent: "1" }, router).length;
  if (silent > 0) rows.push({ label: html("span", { class: "muted" }, "nothing fired"), count: silent, filters: { ...shared, silent: "1" }, colour: "lost" });
  return rivalList("loses-to", rows.sort((a, b) => b.count - a.count), own.length > 0 ? say("No other skill fires on them.") : "It has no cases to lose.");
}

function takesFrom(name, router) {
  const rows = tally(casesMatching({ wrong: name }, router).map((item) => item.expectation)).map(([expected, count]) =>
    ({ label: named(expected), count, filters: { expected, wrong: name, router: routerKey(router) }, colour: "taken" }));
  return rivalList("takes-from", rows, "Nowhere.");
}

function skillScore(name, router) {
  const { cases: total, correct, stolen, recall } = scoreOf(name, router);
  const fires = total > 0 ? `fires on ${number(correct)} of its ${plural(total, "case")} (${percent(recall)})` : "has no cases";
  return `Under ${deciders[router]} it ${fires}, and fires wrongly on ${plural(stolen, "case")}.`;
}

function agentScore(name, agent) {
  const row = agent.skills.find(({ skill }) => skill === name);
  const instead = row?.instead.map(([other, times]) => `${other} (${number(times)})`).join(", ");
  return row && html("p", { class: "inline agent-score" },
    `${agent.router} itself loads it on ${number(row.fired)} of ${plural(row.cases, "case")}${instead ? `, and instead ${instead}` : ""}.`,
    deciders.includes(agent.router) && casesLink({ router: agent.router, skill: name }, "See its answers"));
}

function skillView() {
  const name = place.skill;
  if (!skillNames.has(name)) return section("skill", say("There is no such skill in this run"), html("p", {}, link({ view: "skills" }, {}, say("See all skills"))));
  const [skill, problems] = [skillsByName.get(name), findingsAbout(name)];
  const alike = check?.lookAlikes.filter((pair) => pair.skills.includes(name)) ?? [];
  const underRouter = (render) => live(["router"], () => render(name, chosenRouter()));
  const ownCases = (_, router) => caseList("skill-cases", mostUrgentFirst(casesMatching({ skill: name }, router), router), router,
    SKILL_CASES_SHOWN, prose(`None yet. Add one with \`routeval add "REQUEST" --expect ${name}\`.`));
  return [
    section("skill", named(name),
      skill && html("p", { class: "inline" }, path(skill.file), tag(KIND_WORDS[skill.kind]), tag(!areTools && `tier ${skill.tier}`), tag(summary.library.always_on.includes(name) && "always on")),
      answers.map((agent) => agentScore(name, agent)),
      routers.length > 0 && html("div", { class: "titled" },
        live(["router"], () => skillScore(name, chosenRouter()), html("p", { id: "skill-score" })), controls(routerControl())),
      !skill && note(skills.length > 0 ? say("Cases name it, but the library has no such skill.") : "This record holds no skill's text or cost. One that is saved with `--output json=FILE` does.")),
    problems.length > 0 && section("skill-findings", "What was found about it?", pagedList("skill-finding-list", problems, EVIDENCE_SHOWN, findingRow)),
    skill && html("div", { class: "columns wide-first" }, sightSection(skill), skillCostSection(skill)),
    alike.length > 0 && section("look-alikes", say("Which skills read like it?"), alike.map(lookAlikeRow)),
    routers.length > 0 && [
      columns(section("losses", "What goes wrong on its cases?", underRouter(losesTo)), section("takings", "Where does it fire wrongly?", underRouter(takesFrom))),
      section("own-cases", "What happened to its cases?", underRouter(ownCases)),
    ],
  ];
}

