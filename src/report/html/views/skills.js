// Every skill on one row: how much of it each agent lists, what it costs, and how it fares.

const SKILLS_SHOWN = 40;

const listingAgents = skills[0]?.listings.map(({ agent }) => agent) ?? [];
const dearestListing = (name) => Math.max(0, ...(skillsByName.get(name)?.listings ?? []).map(({ tokens }) => tokens));

// It grows with each manifest that cuts the skill short, only names it, or leaves it out.
const textLost = (skill) => (skill?.listings ?? []).reduce((sum, { reach }) => sum + Object.keys(REACH_WORDS).indexOf(reach), 0);

// Each gives a number, and the lowest comes first.
const SKILL_ORDERS = new Map([
  ["name", ["name", true, () => 0]],
  ["recall", ["lowest recall", routers.length > 0, (name, router) => scoreOf(name, router).recall ?? 2]],
  ["taken", ["most often fired wrongly", routers.length > 0, (name, router) => -scoreOf(name, router).stolen]],
  ["cases", ["fewest cases", routers.length > 0, (name, router) => scoreOf(name, router).cases]],
  ["reach", ["least shown to the model", skills.some(textLost), (name) => -textLost(skillsByName.get(name))]],
  ["tokens", ["most tokens", skills.length > 0, (name) => -dearestListing(name)]],
  ["findings", ["most findings", findingsBySkill.size > 0, (name) => -findingsAbout(name).length]],
].filter(([, [, isOffered]]) => isOffered));

const listingCell = ({ reach, tokens }) => [reach !== "whole" && tag(REACH_WORDS[reach]), reach !== "not_listed" && [" ", number(tokens)]];

function shownSkills() {
  const [words, router, floor] = [searchWords(), chosenRouter(), Number(place.below)];
  const [, , rank] = SKILL_ORDERS.get(chosen("sort", [...SKILL_ORDERS.keys()]));
  const isBelow = (name) => !floor || (scoreOf(name, router).recall ?? 1) < floor;
  const names = [...skillNames].filter((name) => isBelow(name) && words.every((word) => folded(name).includes(word)));
  return names.map((name) => [rank(name, router), name]).sort(([a], [b]) => a - b).map(([, name]) => name);
}

function skillsTable() {
  const [names, router, hasFindings] = [shownSkills(), chosenRouter(), findingsBySkill.size > 0];
  const titles = present([
    SKILL, routers.length > 0 && ["cases", "recall", "precision", "fired wrongly"],
    listingAgents.map((agent) => `tokens on ${agent}`), hasFindings && "findings",
  ]);
  const cells = (name) => {
    const { cases: total, recall, precision, stolen } = scoreOf(name, router);
    return [
      [skillLink(name, router), !areTools && tag(KIND_WORDS[skillsByName.get(name)?.kind])],
      ...(routers.length > 0 ? [number(total), percent(recall), percent(precision), number(stolen)] : []),
      ...(skillsByName.get(name)?.listings.map(listingCell) ?? listingAgents.map(() => "-")),
      ...(hasFindings ? [number(findingsAbout(name).length)] : []),
    ];
  };
  return names.length === 0 ? html("p", { class: "empty" }, say("No skill matches.")) : pagedTable("skill-rows", say("Skills"), titles, names, SKILLS_SHOWN, cells);
}

function skillsView() {
  const keys = ["q", "sort", "router", "below"];
  const all = section("skills", `How does each ${SKILL} do?`,
    note(present([
      routers.length > 0 && "Recall is the share of its cases on which it fires. Precision is how often it is right when it fires.",
      skills.length > 0 && "Tokens are what it adds to every turn, before any budget.",
    ]).join(" ")),
    controls(searchControl("Part of a name"), selectControl("Order", "sort", [...SKILL_ORDERS].map(([key, [words]]) => [key, words]))),
    html("div", { class: "inline status" },
      statusLine(keys, () => `${number(shownSkills().length)} of ${plural(skillNames.size, SKILL)}${routers.length > 0 ? `, under ${deciders[chosenRouter()]}` : ""}`),
      live(["below"], () => Number(place.below) > 0 && clearButton(`recall below ${percent(Number(place.below))}`, ["below"]))),
    live(keys, skillsTable));
  return [routers.length > 0 && confusionSection(), all];
}

