// Controls that show and set one key of the address. A browser must not restore their values behind its back.

const labelled = (label, control, attributes = {}) => html("label", attributes, html("span", {}, label), control);

// `options` are [value, words]; the first stands for no choice.
function selectControl(label, key, options, alsoClears = {}) {
  const select = html("select", { id: `choose-${key}`, autocomplete: "off" },
    options.map(([value, words]) => html("option", { value }, words)));
  const values = options.map(([value]) => value);
  watch([key], () => (select.value = chosen(key, values)));
  select.addEventListener("change", () => choose({ ...alsoClears, [key]: select.selectedIndex > 0 ? select.value : null }));
  return labelled(label, select);
}

function routerControl(among = routers.length) {
  const others = deciders.slice(0, among).filter((_, index) => index !== gated);
  const options = [[deciders[gated], `${deciders[gated]} (gated)`], ...others.map((name) => [name, name])];
  return others.length > 0 && selectControl("Router", "router", options);
}

function searchControl(placeholder) {
  const input = html("input", { id: "search", type: "search", placeholder: `${placeholder} (press /)`, autocomplete: "off" });
  watch(["q"], () => {
    if (input.value !== (place.q ?? "")) input.value = place.q ?? "";
  });
  input.addEventListener("input", () => choose({ q: input.value }, { isStep: false }));
  return labelled("Search", input, { class: "grow" });
}

// A search ignores case, the kind of quotation mark, and where lines break.
const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/[‘’ʼ]/g, "'").replace(/[“”„]/g, '"').replace(/\s+/g, " ");

// Each word, and each phrase in double quotes. The closing quote may be yet to come.
const searchWords = () => [...folded(place.q ?? "").matchAll(/"([^"]*)"?|[^ "]+/g)].map(([word, phrase]) => phrase ?? word).filter(Boolean);

// Radio buttons, each with the number that `count` gives it whenever one of `keys` changes.
function pillControl(label, key, options, keys, count) {
  const values = options.map(([value]) => value);
  const pill = ([value, words]) => {
    const input = html("input", { type: "radio", name: key, value, autocomplete: "off" });
    watch([key], () => (input.checked = chosen(key, values) === value));
    input.addEventListener("change", () => choose({ [key]: value === values[0] ? null : value }));
    return html("label", { class: "pill" }, input, words, live(keys, () => number(count(value)), html("span", { class: "count" })));
  };
  return html("div", { class: "pills", role: "radiogroup", "aria-label": label }, options.map(pill));
}

const controls = (...children) => html("div", { class: "controls" }, children);
const statusLine = (keys, render) => live(keys, render, html("p", { id: "matches", role: "status", tabindex: -1 }));

// Drops `keys` from the address, and nothing else.
function clearButton(words, keys) {
  const button = html("button", { type: "button", class: "clear", "data-keys": keys.join(" ") }, "Clear: ", named(words));
  button.addEventListener("click", () => {
    choose(Object.fromEntries(keys.map((key) => [key, null])));
    document.getElementById("matches").focus();
  });
  return button;
}

const firstShown = (id, step) => Math.max(step, history.state?.[id] ?? 0);

// Fills `list` a step at a time, so that the document stays small however many `items` there are, and gives the
// button that adds more. The history remembers how far the reader had got.
function moreButton(list, items, step, render) {
  const button = html("button", { type: "button", class: "more" });
  const extend = (length) => {
    const rows = items.slice(list.children.length, length).map(render);
    furnish(list, {}, rows);
    button.hidden = list.children.length === items.length;
    button.textContent = `Show more (${number(items.length - list.children.length)} left)`;
    return rows[0];
  };
  button.addEventListener("click", () => {
    const first = extend(list.children.length + step);
    remember("replaceState", { ...history.state, [list.id]: list.children.length });
    (first.querySelector("summary, a") ?? furnish(first, { tabindex: first.tabIndex }, [])).focus({ preventScroll: true });
  });
  extend(firstShown(list.id, step));
  return button;
}

function pagedList(id, items, step, render, whenEmpty) {
  const list = html("div", { id, class: "list" });
  return items.length === 0 ? html("p", { class: "empty" }, whenEmpty) : [list, moreButton(list, items, step, render)];
}

function pagedTable(id, label, titles, items, step, cells) {
  const body = html("tbody", { id });
  return [tableAround(label, titles, body), moreButton(body, items, step, (item) => tableRow(titles, cells(item)))];
}

