// All that the reader has chosen lives in the address, so that Back, reload and a shared link show the same thing.

let place = {};
let watchers = [];

function readAddress(hash) {
  place = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  watchers = [];
}

const href = (target) => `#${new URLSearchParams(Object.entries(target).filter(([, value]) => value != null && value !== ""))}`;
const link = (target, attributes, ...children) => html("a", { href: href(target), ...attributes }, children);

// The gated router goes without saying.
const routerKey = (index) => (index === gated ? null : deciders[index]);

const skillLink = (name, router = gated) =>
  skillNames.has(name) ? link({ view: "skill", skill: name, router: routerKey(router) }, {}, named(name)) : named(name);

const casesLink = (filters, ...children) => link({ view: "cases", ...filters }, {}, children);

// A browser refuses this in a sandboxed frame, or when asked too often. The page still works.
function remember(method, state, address) {
  try {
    history[method](state, "", address);
  } catch {}
}

// Changes part of the address. A step is one that Back undoes; a keystroke is not.
function choose(choices, { isStep = true, isWritten = true } = {}) {
  const changed = Object.keys(choices).filter((key) => (place[key] ?? "") !== (choices[key] ?? ""));
  for (const key of changed) place[key] = choices[key] ?? undefined;
  const affected = watchers.filter(({ keys }) => changed.some((key) => keys.includes(key)));
  if (affected.length > 0) delete place.open;
  if (isWritten) remember(isStep ? "pushState" : "replaceState", affected.length > 0 ? null : history.state, href(place));
  for (const { update } of affected) update();
}

// Runs `update` now, and whenever one of `keys` changes.
function watch(keys, update) {
  watchers.push({ keys, update });
  update();
}

function live(keys, render, node = html("div", {})) {
  watch(keys, () => node.replaceChildren(...present(render())));
  return node;
}

// What the address says, if that is among `values`, or else the first of them.
const chosen = (key, values) => (values.includes(place[key]) ? place[key] : values[0]);

// The chosen one of the first `among` deciders.
function chosenRouter(among = routers.length) {
  const index = deciders.indexOf(place.router);
  return index >= 0 && index < among ? index : gated;
}

