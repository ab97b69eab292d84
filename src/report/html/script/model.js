"use strict";

// The run, and the look-ups that several views share. Nothing here touches the page.

const { summary, cost, check, answers, comparison, routers, findings, skills, deciders, cases, strings } =
  JSON.parse(document.getElementById("data").textContent);
const { gate, baseline, changes } = summary;

// A router's place in `routers` is also its place in `deciders`, and in each case's `results`.
const gated = Math.max(0, routers.findIndex((router) => router.name === gate.router));

const texts = (indices) => indices.map((index) => strings[index]);

cases.forEach((item, index) => {
  item.index = index;
  item.place = `${strings[item.file]}:${item.line}`;
  item.kind = strings[item.kind];
  item.origin ??= "written";
  item.expectation = strings[item.expectation];
  item.expected = texts(item.expected);
  item.results = item.results.map(([outcome, fired, wrong, story, ranking]) =>
    ({ outcome: strings[outcome], fired: texts(fired), wrong: texts(wrong), story, ranking }));
});

// A stored answer that is stale or missing neither passes nor fails.
const isDecided = ({ outcome }) => outcome !== "stale" && outcome !== "unasked";
const fails = (result) => isDecided(result) && result.outcome !== "pass";

// Each different key with how often it occurs, the most frequent first.
function tally(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const skillsByName = new Map(skills.map((skill) => [skill.name, skill]));
const skillsByFile = new Map(skills.map((skill) => [skill.file, skill]));
const scoresByRouter = routers.map(({ metrics }) => new Map(metrics.per_skill.map((row) => [row.skill, row])));

// An older record knows a skill only through its cases.
const skillNames = new Set([...skillsByName.keys(), ...scoresByRouter.flatMap((scores) => [...scores.keys()])].sort());

const scoreOf = (name, router) =>
  scoresByRouter[router]?.get(name) ?? { cases: 0, correct: 0, stolen: 0, recall: null, precision: null };

// The skills that a finding is about: the one that is harmed, its rival, and the one in whose file it lies.
const subjectsOf = (found) =>
  [...new Set([found.harm?.skill, found.harm?.rival, skillsByFile.get(found.file)?.name])].filter((name) => skillNames.has(name));

const findingsBySkill = groupBy(findings.flatMap((found) => subjectsOf(found).map((name) => ({ name, found }))), ({ name }) => name);
const findingsAbout = (name) => (findingsBySkill.get(name) ?? []).map(({ found }) => found);
const findingsOfSeverity = (severity) => findings.filter((found) => found.severity === severity);

// Every skill that fired wrongly under a router, beside what the case expected: a skill, several, or none.
function wrongPairs(router) {
  const keys = cases.flatMap((item) => item.results[router].wrong.map((fired) => JSON.stringify([item.expectation, fired])));
  return tally(keys).map(([key, count]) => {
    const [expected, fired] = JSON.parse(key);
    return { expected, fired, count };
  });
}

