// The agents themselves: what each lists, and what each answered when it was asked.

const ANSWERS_SHOWN = 8;

const listingsSection = () =>
  section("listings", "What does each agent list?",
    html("div", { class: "titled" }, html("p", {}, `${check.headline}.`),
      SKILL_ORDERS.has("reach") && link({ view: "skills", sort: "reach", section: "skills" }, {}, "See the skills that lose text")),
    table("What each agent lists", check.table),
    check.agents.map((agent) => note(agent.notice)));

function answersSection(agent, index) {
  const rows = agent.skills.map((skill, row) => ({ skill, cells: agent.rows[row] }));
  const cells = ({ skill, cells: [name, instead, description, fires, ...rest] }) => {
    const leadsOn = deciders.includes(agent.router) && skill.fired < skill.cases;
    return [skillLink(name), instead, description, leadsOn ? casesLink({ router: agent.router, skill: name }, fires) : fires, ...rest];
  };
  return section(`answers-${index}`, `What did ${agent.router} itself choose?`,
    html("p", {}, `${agent.headline}.`),
    rows.length > 0 && pagedTable(`answers-${index}-rows`, "How often each skill fires", agent.titles, rows, ANSWERS_SHOWN, cells),
    agent.remarks.map(note));
}

