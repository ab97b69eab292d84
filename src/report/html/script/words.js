// Figures in words, rounded as the terminal rounds them.

const WHOLE_NUMBERS = new Intl.NumberFormat("en-US");
const number = (value) => WHOLE_NUMBERS.format(value);
const plural = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const outOf = (part, whole) => `${number(part)} of ${number(whole)}`;
const ratio = (part, whole) => (whole > 0 ? part / whole : null);
const spaced = (word) => word.replaceAll("_", " ");
const capitalised = (sentence) => sentence.charAt(0).toUpperCase() + sentence.slice(1);
const signed = (change) => `${change > 0 ? "+" : "-"}${number(Math.abs(change))}`;

// Only exactly 0 and 1 show as 0% and 100%.
function percent(share) {
  if (share === null) return "-";
  if (share === 0 || share === 1) return `${share * 100}%`;
  const points = Math.min(99.9, Math.max(0.1, share * 100));
  // A tie goes to the even digit, where toFixed would turn 6.25 into 6.3.
  return `${(points % 1 === 0.25 ? points - 0.05 : points).toFixed(1)}%`;
}

// What the library holds.
const SKILL = areTools ? "tool" : "skill";
// One of the page's own sentences on skills, for what the library holds. It is never given a user's text.
const say = (sentence) => sentence.replaceAll("skill", SKILL).replaceAll("Skill", capitalised(SKILL));
const CASE_KINDS = new Map([["not_skills", say("only forbids a skill")]]);
const KIND_WORDS = { command: "command", subagent: "subagent", tool: "MCP tool" };

// No figure on the hook stands without this one, since a hook that speaks on every request would seem to find more.
function everydayRate() {
  const rate = cost.record.hook?.offers.everyday;
  return rate?.of > 0
    ? `the hook makes an offer on ${percent(rate.rate)} of everyday requests (${outOf(rate.count, rate.of)})`
    : "the hook's rate on everyday requests is not measured";
}

// From all of a description to none of it.
const REACH_WORDS = { whole: "described", cut: "cut short", name_only: "name only", not_listed: "not listed" };

