// Draws the view that the address names, and follows links between views.

// A view without a title belongs under another's.
const VIEWS = new Map([
  ["verdict", { title: "Verdict", draw: verdictView }],
  ["findings", { title: "Findings", draw: findingsView, count: findings.length }],
  ["skills", { title: `${capitalised(SKILL)}s`, draw: skillsView, count: skillNames.size || summary.library.skills }],
  ["skill", { under: "skills", draw: skillView }],
  cases.length > 0 && ["cases", { title: "Cases", draw: casesView, count: cases.length }],
  routers.length > 0 && ["routers", { title: "Routers", draw: routersView }],
  ["cost", { title: "Cost", draw: costView }],
].filter(Boolean));

const main = document.getElementById("view");
const pageTitle = document.title;

function drawHeader(current) {
  const tab = ([view, { title, count }]) =>
    link({ view, router: view === "skills" || view === "cases" ? place.router : null }, view === current ? { "aria-current": "page" } : {},
      title, count > 0 && html("span", { class: "count" }, number(count)));
  document.getElementById("header").replaceChildren(
    html("h1", { class: "inline" }, "routeval", current !== "verdict" && chip(summary.verdict.style, summary.verdict.word),
      summary.library.path !== "." && path(summary.library.path)),
    html("nav", { "aria-label": "Views" }, [...VIEWS].filter(([, { title }]) => title).map(tab)));
}

function drawView() {
  const name = chosen("view", [...VIEWS.keys()]);
  const { title, under, draw } = VIEWS.get(name);
  document.title = name === "verdict" ? pageTitle : `${title ?? (skillNames.has(place.skill) ? place.skill : `No such ${SKILL}`)} · ${pageTitle}`;
  watch(["router"], () => drawHeader(under ?? name));
  main.replaceChildren(...present(draw()));
  drawCharts();
}

const namedSection = () => [...main.querySelectorAll("section")].find(({ id }) => id === place.section);
const focusHeading = () => (namedSection() ?? main).querySelector("h2").focus({ preventScroll: true });

const linksTo = (address) => [...document.links].filter((anchor) => anchor.getAttribute("href") === address);

// Scrolls to what the address singles out.
function reveal() {
  if (namedSection()?.previousElementSibling) namedSection().scrollIntoView();
  main.querySelector(".case[open]")?.scrollIntoView({ block: "nearest" });
}

addEventListener("click", (event) => {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const address = anchor.getAttribute("href");
  remember("replaceState", { ...history.state, followed: [address, linksTo(address).indexOf(anchor)] });
  remember("pushState", null, address);
  readAddress(address);
  drawView();
  scrollTo(0, 0);
  reveal();
  focusHeading();
});

// The keyboard goes back to the link that it left by, or stays on its control.
addEventListener("popstate", () => {
  const control = document.activeElement?.matches("select, input") && document.activeElement.id;
  const [address, index] = history.state?.followed ?? [];
  readAddress(location.hash);
  drawView();
  const left = (control && document.getElementById(control)) || (linksTo(address)[index] ?? linksTo(address)[0]);
  if (left) left.focus({ preventScroll: true });
  else focusHeading();
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey || event.target.type === "search") return;
  if (!document.getElementById("search")) document.querySelector('nav [href*="view=cases"]')?.click();
  const search = document.getElementById("search");
  if (search) event.preventDefault();
  search?.focus();
});

addEventListener("resize", drawCharts);

readAddress(location.hash);
drawView();
reveal();
