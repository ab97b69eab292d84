// Accuracy against tokens, and the abstention curve. Drawn at their real size, so text stays legible on a phone.

const PLOT = { height: 250, left: 58, right: 20, top: 12, bottom: 42 };
const LABEL_HEIGHT = 15;
const SHARES = { max: 1, step: 0.25, format: (share) => `${share * 100}%` };

// Draws the axes into `container`, and returns the drawing with its two scales.
function plot(container, description, across, up) {
  const width = Math.max(container.clientWidth, 240);
  const { height, left, right, top, bottom } = PLOT;
  const x = (value) => left + (value / across.max) * (width - left - right);
  const y = (value) => height - bottom - (value / up.max) * (height - top - bottom);
  const ticks = ({ max, step }) => Array.from({ length: Math.round(max / step) + 1 }, (_, index) => index * step);
  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    ticks(up).flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
    ]),
    ticks(across).map((tick) => svg("text", { x: x(tick), y: y(0) + 17, "text-anchor": "middle" }, across.format(tick))),
    svg("text", { x: x(across.max / 2), y: height - 5, "text-anchor": "middle" }, across.title),
    svg("text", { transform: `translate(11 ${y(up.max / 2)}) rotate(-90)`, "text-anchor": "middle" }, up.title));
  container.replaceChildren(drawing);
  return { drawing, x, y, width };
}

// Names each dot on its roomier side, moving a name down until it is clear of those above.
function labelDots({ drawing, width }, dots) {
  const placed = [];
  for (const dot of [...dots].sort((a, b) => a.y - b.y)) {
    const before = dot.x > width * 0.6;
    const label = svg("text", { class: `name ${series(dot.index)}`, x: dot.x + (before ? -10 : 10), "text-anchor": before ? "end" : "start" },
      routers[dot.index].name);
    drawing.append(svg("circle", { class: `dot ${series(dot.index)}`, cx: dot.x, cy: dot.y, r: 5 }), label);
    const { x: from, width: length } = label.getBBox();
    const beside = placed.filter((other) => other.from < from + length && from < other.from + other.length);
    const y = Math.max(dot.y + 4, ...beside.map((other) => other.y + LABEL_HEIGHT));
    label.setAttribute("y", y);
    placed.push({ from, length, y });
  }
}

function drawCost() {
  const priced = [...routers.entries()].filter(([, router]) => router.tokens !== null && router.interval);
  const most = Math.max(4, ...priced.map(([, router]) => router.tokens * 1.05));
  const magnitude = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => most / size <= 5);
  const format = (tokens) => tokens.toLocaleString("en-US", { notation: "compact" });
  const described = priced.map(([, router]) => `${router.name}: ${router.rates.accuracy} at ${plural(router.tokens, "token")}`);
  const chart = plot(byId("cost-chart"), described.join("; "),
    { max: Math.ceil(most / step) * step, step, format, title: "tokens per turn" }, { ...SHARES, title: "accuracy, with 95% CI" });
  for (const [index, { tokens, interval: [low, high] }] of priced) {
    const x = chart.x(tokens);
    chart.drawing.append(svg("path", { class: `line ${series(index)}`, d: `M${x} ${chart.y(low)}V${chart.y(high)}` }));
  }
  labelDots(chart, priced.map(([index, router]) => ({ index, x: chart.x(router.tokens), y: chart.y(router.accuracy) })));
}

function explainCost() {
  const charged = routers.map(({ name, tokens, tokensOf }) =>
    `${name}: ${tokens === null ? "unknown" : `${number(tokens)} (${tokensOf})`}`);
  furnish(byId("cost"), {}, [
    html("p", {}, charged.join(" · ")),
    note(summary.tokensNote),
    summary.tokens.rows.length > 0 && html("details", { class: "aside" },
      html("summary", {}, "Tokens by strategy"), table("Tokens by strategy", summary.tokens), note(summary.tokens.note)),
  ]);
}

// The slider rises with the threshold, and the points fall with it.
function chosenPoint() {
  const index = Number(byId("curve-router").value);
  const { points, current } = routers[index].curve;
  const at = points.length - 1 - Number(byId("curve-threshold").value);
  return { index, point: points[at], isCurrent: at === current };
}

function describePoint({ index, point, isCurrent }) {
  const shown = isCurrent ? `${Number(point.threshold?.toPrecision(6))} (today)` : point.threshold.toFixed(3);
  const subject = `${routers[index].name}${point.threshold === null ? ", with no threshold to move," : ` at ${shown}`}`;
  if (point.precision === null) return `${subject} answers nothing.`;
  const nulls = point.null === null ? "" : `, and rejects ${percent(point.null)} of null cases`;
  return `${subject} answers ${percent(point.coverage)} of requests, ${percent(point.precision)} of them rightly${nulls}.`;
}

function drawCurves() {
  const chart = plot(byId("curve-chart"), "The share of right answers against the share of requests answered, for each router",
    { ...SHARES, title: "requests answered" }, { ...SHARES, title: "answers that are right" });
  const place = (point) => ({ x: chart.x(point.coverage), y: chart.y(point.precision) });
  const isDrawn = (point) => point.precision !== null;
  const circle = (kind, index, point, r) =>
    isDrawn(point) && svg("circle", { class: `${kind} ${series(index)}`, cx: place(point).x, cy: place(point).y, r });
  const line = ({ curve }, index) => {
    const points = curve.points.filter(isDrawn).map(place).map(({ x, y }) => `${x},${y}`).join(" ");
    return svg("polyline", { class: `line ${series(index)}`, points });
  };
  const chosen = chosenPoint();
  furnish(chart.drawing, {}, [
    routers.map(line),
    routers.map(({ curve }, index) => circle("dot", index, curve.points[curve.current], 5)),
    circle("line", chosen.index, chosen.point, 8),
  ]);
  const description = describePoint(chosen);
  byId("curve-readout").textContent = description;
  byId("curve-threshold").setAttribute("aria-valuetext", description);
}

function resetSlider() {
  const { points, current } = routers[byId("curve-router").value].curve;
  Object.assign(byId("curve-threshold"), { max: points.length - 1, value: points.length - 1 - current, disabled: points.length < 2 });
  drawCurves();
}

const hasCurve = (router) => router.curve.points.length > 1;
fillSelect(byId("curve-router"), routerOptions, hasCurve(routers[gated]) ? gated : Math.max(0, routers.findIndex(hasCurve)));
byId("curve-router").addEventListener("change", resetSlider);
byId("curve-threshold").addEventListener("input", drawCurves);
addEventListener("resize", () => {
  drawCost();
  drawCurves();
});
byId("legend").append(...routers.map((_, index) => swatch(index)));
explainCost();
drawCost();
resetSlider();

