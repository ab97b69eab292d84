// What does the agent pay on every turn, and would another way be cheaper?

const COSTLIEST_SHOWN = 8;

const WAY_WORDS = new Map([
  ["manifest", "the manifest, within the agent's budget"],
  ["manifest-uncapped", "the manifest, with no budget"],
  ["in-full", "every tool, with its description and input schema"],
  ["resolver", "a row of triggers for each skill, and no manifest"],
  ["tiered", "tier A listed, and tier B's resolver when it is needed"],
  ["shortlist", "the manifest, and the hook"],
  ["shortlist-only", "the hook, with every skill in tier B"],
]);

// With no known agent, no budget has been applied, so that is not what anyone pays.
const paidWords = () => (cost.paid.name === "manifest-uncapped" ? "before any budget" : "paid today");

const wayName = (name, isPaid) => [named(name), isPaid && [" ", chip("paid", paidWords())], html("span", { class: "covers" }, WAY_WORDS.get(name))];
const tokenBar = (tokens, all, isPaid) => track([isPaid ? "paid" : "unpaid", 0, tokens / Math.max(1, ...all)]);

const gateFigure = () =>
  `The gate and the baseline count a turn on ${cost.record.runtime} with nothing cut and any resolver read: ${plural(cost.record.tokens_per_turn, "token")}.`;

function strategiesTable() {
  const { strategies, runtime, tokenizer, notes } = cost.record;
  const row = ({ name, tokens, skills_listed: listed }, index) => {
    const isPaid = name === cost.paid.name;
    return [wayName(name, isPaid), number(tokens), tokenBar(tokens, strategies.map((each) => each.tokens), isPaid), number(listed), cost.perSkill[index]];
  };
  return [
    html("p", {}, html("strong", {}, plural(cost.paid.tokens, "token")), `, as ${runtime} lists the ${SKILL}s, counted with ${tokenizer}.`),
    table("Tokens by strategy", { titles: ["strategy", "tokens", "", `${SKILL}s`, `per ${SKILL}`], rows: strategies.map(row) }),
    note([cost.paidNote, gateFigure(), ...notes].join(" ")),
  ];
}

function agentsTable() {
  const paid = check.agents.map((agent) => agent.tokens_per_turn);
  const row = ({ name, tokens_per_turn: tokens }) =>
    [name, number(tokens), tokenBar(tokens, paid, true), check.table.rows.find(([agent]) => agent === name).at(-1)];
  return [
    table("Tokens by agent", { titles: ["agent", "tokens", "", check.table.titles.at(-1)], rows: check.agents.map(row) }),
    note(`Each pays for its manifest, within its budget. ${failsOnTokens ? gateFigure() : ""}`),
  ];
}

function hookSection() {
  const { hook } = cost.record;
  const question = "Would a shortlist be cheaper?";
  if (!hook) return section("hook", question, note("`routeval cost` prices it. A run does too, when it writes this page itself and the library is not huge."));
  const hasNamesOnly = hook.ways.some((way) => way.name_only > 0);
  const row = (way, index) => [
    wayName(way.name, false), number(way.tokens), number(way.mean_turn_tokens),
    tokenBar(way.mean_turn_tokens, hook.ways.map((each) => each.mean_turn_tokens), index === 0), percent(way.on_offer),
    ...(hasNamesOnly ? [percent(way.name_only)] : []), way.name.startsWith("shortlist") ? percent(hook.offers.everyday.rate) : "-",
  ];
  const titles = ["strategy", "first turn", `mean of ${plural(hook.turns, "turn")}`, "", "on offer", ...(hasNamesOnly ? ["name only"] : []), "everyday offers"];
  return section("hook", question,
    html("p", {}, `Tokens on ${hook.runtime}, within its budget, if a prompt hook offered the few skills that the `,
      html("code", {}, hook.router), " router picks for each request."),
    table("Tokens with a shortlist", { titles, rows: hook.ways.map(row) }),
    html("p", {}, prose(cost.hookNote)),
    note(present([
      "A shortlist stays in the conversation, so later turns cost more.",
      "“On offer” is the share of requests whose skill is described to the model, which still has to choose it.",
      hasNamesOnly && "“Name only” is the share whose skill is listed without its description.",
      "“Everyday offers” is the share of requests that need no skill and still get a shortlist.",
    ]).join(" ")));
}

function drawTradeOff(container) {
  const priced = [...routers.entries()].filter(([, router]) => router.tokens !== null && router.metrics.accuracy_interval);
  const described = priced.map(([, router]) => `${router.name}: ${router.rates.accuracy} at ${plural(router.tokens, "token")}`);
  const across = roundAxis(Math.max(cost.paid.tokens, ...priced.map(([, router]) => router.tokens)), "tokens per turn, if routed that way");
  const drawn = plot(container, described.join("; "), across, { ...SHARES, title: "accuracy, with 95% CI" });
  const { drawing, x, y } = drawn;
  const paidAt = x(cost.paid.tokens);
  const isLeft = cost.paid.tokens > across.max / 2;
  furnish(drawing, {}, [
    svg("path", { class: "marker", d: `M${paidAt} ${y(0)}V${y(1)}` }),
    svg("text", { x: paidAt + (isLeft ? -6 : 6), y: y(0) - 7, "text-anchor": isLeft ? "end" : "start" }, paidWords()),
    priced.map(([index, { tokens, metrics: { accuracy_interval: [low, high] } }]) =>
      svg("path", { class: `line ${series(index)}`, d: `M${x(tokens)} ${y(low)}V${y(high)}` })),
  ]);
  labelDots(drawn, priced.map(([index, router]) => ({ index, x: x(router.tokens), y: y(router.metrics.accuracy) })));
}

function tradeOffSection() {
  const charged = routers.map(({ name, tokens, tokensOf }) => `${name}: ${tokens === null ? "unknown" : `${number(tokens)} (${tokensOf})`}`);
  return section("trade-off", "What would each router's accuracy cost?", chart("cost-chart", [], drawTradeOff),
    html("p", {}, charged.join(" · ")), note(cost.routersNote));
}

function costliestSection() {
  const dearest = skills.map(({ name }) => ({ name, tokens: dearestListing(name) })).sort((a, b) => b.tokens - a.tokens);
  const row = ({ name, tokens }) =>
    rankedRow({ view: "skill", skill: name }, named(name), track(["unpaid", 0, tokens / Math.max(1, dearest[0].tokens)]), plural(tokens, "token"));
  return section("costliest", `Which ${SKILL}s cost most?`, pagedList("costliest-list", dearest, COSTLIEST_SHOWN, row),
    note(`What each adds to every turn on ${listingAgents.length > 1 ? "the agent where it costs most" : listingAgents[0]}, before any budget.`));
}

function costView() {
  // A check prices its own agents, and the routers' charges are for one agent that may be none of them.
  const beside = present([!check && cost.paid && tradeOffSection(), skills.length > 0 && costliestSection()]);
  return [
    section("paid", "What does the agent pay on every turn?", check ? agentsTable() : cost.paid ? strategiesTable() : note("This record holds no cost."),
      note(cost.subagentsNote)),
    (!areTools || cost.record.hook) && hookSection(),
    beside.length > 1 ? columns(beside) : beside,
  ];
}

