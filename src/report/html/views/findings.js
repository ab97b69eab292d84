// What is wrong with the files, and which skills are hard to tell apart.

const FINDINGS_SHOWN = 25;
const SUBJECTS_SHOWN = 6;
const LOOK_ALIKES_SHOWN = 10;
const SEVERITIES = [["all", "All"], ["error", "Errors"], ["warning", "Warnings"], ["note", "Notes"]];

// What a harm quotes: cases, each with its outcome today, or else sentences of a description.
function requestsAtStake(harm) {
  const quoted = harm.requests.map((text) => [text, quotedCase(harm, text)]);
  const items = [...new Set(present(quoted.map(([, item]) => item)))];
  const sentences = quoted.filter(([, item]) => !item).map(([text]) => html("li", { dir: "auto" }, text));
  return [
    items.length > 0 && [
      html("h3", {}, `Cases at stake, with their outcome under ${gate.router}`), caseTitles(), items.map((item) => caseRow(item, gated)),
      note(items.some((item) => item.results[gated].outcome === "pass") &&
        `A case that ${gate.router} still passes is at stake too: this finding is about what the agent reads, and the agent may choose otherwise.`),
    ],
    sentences.length > 0 && [html("h3", {}, "Sentences of a description, tried as requests"), html("ul", { class: "requests" }, sentences)],
  ];
}

function findingRow(found) {
  const subjects = subjectsOf(found).filter((name) => place.view !== "skill" || name !== place.skill);
  return html("div", { class: "finding" },
    html("p", { class: "inline" }, chip(found.severity), tag(found.code), path(`${found.file}:${found.line}`),
      subjects.slice(0, SUBJECTS_SHOWN).map((name) => skillLink(name)),
      subjects.length > SUBJECTS_SHOWN && `and ${number(subjects.length - SUBJECTS_SHOWN)} more`),
    html("p", { class: "message" }, prose(found.message)),
    found.harm && requestsAtStake(found.harm),
    note(found.help));
}

function findingsSection() {
  if (findings.length === 0) {
    const more = check ? "`routeval lint` also judges style." : say("`routeval check` also loads the skills as each agent does.");
    return section("findings", "What is wrong with the files?", html("p", {}, "Nothing that this run looks for."), note(more));
  }
  const codes = [["", "any"], ...tally(findings.map((found) => found.code)).map(([code]) => [code, code])];
  const matching = (severity) => {
    const [code, words] = [chosen("code", codes.map(([value]) => value)), searchWords()];
    const hasWord = (found) => (word) => folded(`${found.file}:${found.line} ${found.message} ${subjectsOf(found).join(" ")}`).includes(word);
    return findings.filter((found) =>
      (severity === "all" || found.severity === severity) && (!code || found.code === code) && words.every(hasWord(found)));
  };
  const shown = () => matching(chosen("severity", SEVERITIES.map(([value]) => value)));
  const keys = ["q", "code", "severity"];
  return section("findings", "What is wrong with the files?",
    pillControl("Severity", "severity", SEVERITIES, keys, (severity) => matching(severity).length),
    controls(searchControl(`A file, a ${SKILL} or some words`), selectControl("Kind", "code", codes)),
    html("div", { class: "inline status" }, statusLine(keys, () => `${number(shown().length)} of ${plural(findings.length, "finding")}`)),
    live(keys, () => pagedList("finding-list", shown(), FINDINGS_SHOWN, findingRow, "No finding matches.")));
}

const lookAlikeRow = ({ skills: [first, second], shared }) =>
  html("p", { class: "look-alike inline" }, skillLink(first), "and", skillLink(second),
    shared.length > 0 && html("span", { class: "muted" }, `both say ${shared.join(", ")}`));

const findingsView = () => [
  findingsSection(),
  check?.lookAlikes.length > 0 &&
    section("look-alikes", say("Which skills are hard to tell apart?"), pagedList("look-alike-list", check.lookAlikes, LOOK_ALIKES_SHOWN, lookAlikeRow)),
];

