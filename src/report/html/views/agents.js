// The agents themselves: what each lists, and what each answered when it was asked.

const ANSWERS_SHOWN = 8;

const manifestsSection = () =>
  section("manifests", "What does each agent list?",
    html("div", { class: "titled" }, html("p", {}, check.subject),
      SKILL_ORDERS.has("reach") && link({ view: "skills", sort: "reach", section: "skills" }, {}, "See the skills that lose text")),
    table("What each agent lists", check.table),
    [check.legend, check.coverage, ...check.agents.flatMap(({ remarks = [], notice }) => [...remarks, notice]), cost.subagentsNote, check.wouldDrop, check.uncounted].map(note));

function answersSection(agent, index) {
  const rows = agent.skills.map((skill, row) => ({ skill, cells: agent.rows[row] }));
  const cells = ({ skill, cells: [name, instead, description, fires, ...rest] }) => {
    const leadsOn = deciders.includes(agent.router) && skill.fired < skill.cases;
    return [skillLink(name), instead, description, leadsOn ? casesLink({ router: agent.router, skill: name }, fires) : fires, ...rest];
  };
  return section(`answers-${index}`, `What did ${agent.router} itself choose?`,
    html("p", {}, `${agent.headline}.`),
    rows.length > 0 && pagedTable(`answers-${index}-rows`, say("How often each skill fires"), agent.titles, rows, ANSWERS_SHOWN, cells),
    agent.remarks.map(note),
    note(hasHook(agent.router) && `${capitalised(everydayRate())}.`));
}

const LOADS = [["right", "the right skill"], ["wrong", "a wrong skill"], ["needless", "a skill, when none was needed"]];

function hookEffectSection(effect, index) {
  // Rounded down, so that a significant value never shows as 0.050.
  const chance = (p) => (p < 0.001 ? "<0.001" : (Math.floor(p * 1e3 + 1e-9) / 1e3).toFixed(3));
  const row = ([key, words]) => {
    const { cases: total, without_hook: without, with_hook: hooked, gained, lost, p_value: p } = effect[key];
    return [words, ...[total, without, hooked, gained, lost].map(number), total > 0 ? chance(p) : "-"];
  };
  const titles = ["the agent loaded", "cases", "without the hook", "with the hook", "only with", "only without", "p"];
  return section(`hook-effect-${index}`, `What does the hook change under ${effect.agent}?`, effect.cases === 0
    ? note(`No case has a fresh answer both ways. Run \`routeval run --router ${effect.agent}\`, and again with \`--with-hook\`.`)
    : [
      table("Loads with and without the hook", { titles, rows: LOADS.map(row) }),
      note(`These are the ${plural(effect.cases, "case")} with a fresh answer both ways. Where p is 0.05 or more, the change could be chance. ${capitalised(everydayRate())}.`),
    ]);
}

