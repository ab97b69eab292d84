"use strict";

// The run, and the look-ups that several views share. Nothing here touches the page.

const { summary, cost, check, answers, hooks, comparison, routers, findings, skills, deciders, cases, strings } =
  JSON.parse(document.getElementById("data").textContent);
const { gate, baseline, changes } = summary;

// A router's place in `routers` is also its place in `deciders`, and in each case's `results`.
const gated = Math.max(0, routers.findIndex((router) => router.name === gate.router));

const failsOnTokens = gate.evidence?.some(({ kind }) => kind === "tokens");
const hasHook = (router) => router.endsWith("+hook");

const texts = (indices) => indices.map((index) => strings[index]);

cases.forEach((item, index) => {
  item.index = index;
  item.place = `${strings[item.file]}:${item.line}`;
  item.kind = strings[item.kind];
  item.origin ??= "written";
  item.before ??= [];
  item.expectation = strings[item.expectation];
  item.expected = texts(item.expected);
  item.results = item.results.map(([outcome, fired, wrong, story, ranking]) =>
    ({ outcome: strings[outcome], fired: texts(fired), wrong: texts(wrong), story, ranking }));
});

// A stored answer that is stale or missing neither passes nor fails.
const isDecided = ({ outcome }) => !["stale", "unasked", "unjudged"].includes(outcome);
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
// One file holds all of a server's tools, so it names none of them.
const skillsByFile = new Map(skills.filter(({ kind }) => kind !== "tool").map((skill) => [skill.file, skill]));
const areTools = summary.library.kind === "tool";
const scoresByRouter = routers.map(({ metrics }) => new Map(metrics.per_skill.map((row) => [row.skill, row])));

// An older record knows a skill only through its cases.
const skillNames = new Set([...skillsByName.keys(), ...scoresByRouter.flatMap((scores) => [...scores.keys()])].sort());

const scoreOf = (name, router) =>
  scoresByRouter[router]?.get(name) ?? { cases: 0, correct: 0, stolen: 0, recall: null, precision: null };

// The skills that a finding is about: those that it names or that are harmed, their rival, and the one in whose file it lies.
function subjectsOf({ harm, about, file }) {
  const names = [harm?.skill, harm?.skills, harm?.rival, about, skillsByFile.get(file)?.name].flat();
  return [...new Set(names)].filter((name) => skillNames.has(name));
}

// The case that a harm quotes. It may also quote a sentence of a description, which is none.
function quotedCase({ skill, skills: harmed }, request) {
  const alike = cases.filter((item) => item.intent === request);
  return alike.find((item) => item.expected.some((name) => name === skill || harmed.includes(name))) ?? alike[0];
}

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

