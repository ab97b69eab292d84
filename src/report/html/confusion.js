// Who loses cases, and to whom: two ranked lists, which stay legible where a matrix of all skills would not.

const CONFUSIONS_SHOWN = 10;

function confusionRow(label, bar, figure, skills) {
  const row = html("button", { type: "button", class: "confusion-row" },
    html("span", { class: "label" }, label), bar, html("span", { class: "figure" }, figure));
  row.addEventListener("click", () => showCasesOf(byId("confusion-router").value, skills));
  return row;
}

function showConfusion() {
  const { skills, confusions } = routers[byId("confusion-router").value];
  const sought = byId("confusion-search").value.trim().toLowerCase();
  const isSought = (name) => name.toLowerCase().includes(sought);
  const whenEmpty = sought ? "None with that name." : "None.";

  const losers = skills
    .map(([name, total, correct]) => ({ name, total, lost: total - correct }))
    .filter(({ name, lost }) => lost > 0 && isSought(name))
    .sort((a, b) => b.lost - a.lost || a.total - b.total);
  const widest = losers.reduce((most, { total }) => Math.max(most, total), 1);
  paged(byId("losers"), losers, CONFUSIONS_SHOWN, ({ name, total, lost }) =>
    confusionRow(name, track(["whole", 0, total / widest], ["lost", 0, lost / widest]),
      `${number(lost)} of ${number(total)}`, { expected: name }), whenEmpty);

  const pairs = confusions.filter(([expected, fired]) => isSought(expected) || isSought(fired));
  paged(byId("pairs"), pairs, CONFUSIONS_SHOWN, ([expected, fired, count]) =>
    confusionRow([html("bdi", {}, expected), html("span", { class: "arrow" }, " → "), html("bdi", {}, fired)],
      track(["taken", 0, count / pairs[0][2]]), number(count), { expected, fired }), whenEmpty);
}

fillSelect(byId("confusion-router"), routerOptions, gated);
byId("confusion-router").addEventListener("change", showConfusion);
byId("confusion-search").addEventListener("input", showConfusion);
showConfusion();

