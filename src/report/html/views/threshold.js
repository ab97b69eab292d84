// Would another threshold do better? Each position of the slider is what a run at that threshold gives.

const movable = [...new Set([gated, ...routers.keys()])].filter((index) => routers[index]?.curve.points.length > 1);

function chosenPoint() {
  const index = deciders.indexOf(chosen("curve", movable.map((router) => deciders[router])));
  const { points, current } = routers[index].curve;
  const wanted = place.threshold ? Number(place.threshold) : points[current].threshold;
  const gap = (at) => Math.abs(points[at].threshold - wanted);
  const at = [...points.keys()].reduce((nearest, other) => (gap(other) < gap(nearest) ? other : nearest), current);
  return { index, points, at, point: points[at], isCurrent: at === current, isAsAsked: gap(at) === 0 };
}

function drawCurves(container) {
  const { drawing, x, y } = plot(container, "The share of answers that are right against the share of cases answered, for each router",
    { ...SHARES, title: "cases answered" }, { ...SHARES, title: "answers that are right" });
  const isDrawn = (point) => point.answered > 0;
  const at = (point) => [x(point.answered / cases.length), y(point.right / point.answered)];
  const circle = (kind, index, point, r) => isDrawn(point) && svg("circle", { class: `${kind} ${series(index)}`, cx: at(point)[0], cy: at(point)[1], r });
  const { index: shown, point } = chosenPoint();
  furnish(drawing, {}, [
    routers.map(({ curve }, index) =>
      svg("polyline", { class: `line ${series(index)}${index === shown ? "" : " faint"}`, points: curve.points.filter(isDrawn).map(at).join(" ") })),
    routers.map(({ curve }, index) => circle("dot", index, curve.points[curve.current], 5)),
    circle("line", shown, point, 8),
  ]);
}

// The slider rises with the threshold, and the points fall with it.
function thresholdSlider() {
  const slider = html("input", { id: "slider", type: "range", min: 0, autocomplete: "off" });
  watch(["curve", "threshold"], () => {
    const { points, at, point } = chosenPoint();
    Object.assign(slider, { max: points.length - 1, value: points.length - 1 - at });
    slider.setAttribute("aria-valuetext", `${point.threshold}, accuracy ${percent(point.passed / cases.length)}`);
  });
  // A drag is written to the address once, at its end.
  const move = (isWritten) => () => {
    const { points } = chosenPoint();
    choose({ threshold: String(points[points.length - 1 - slider.value].threshold) }, { isStep: false, isWritten });
  };
  slider.addEventListener("input", move(false));
  slider.addEventListener("change", move(true));
  return labelled("Threshold", slider, { class: "grow" });
}

function thresholdReadout() {
  const { index, point, isCurrent } = chosenPoint();
  const { name, metrics } = routers[index];
  const shares = [
    ["accuracy", "Accuracy", point.passed, metrics.cases, "cases pass"],
    ["positives", say("Skill found"), point.positives_passed, metrics.echo.cases + metrics.paraphrase.cases, say("that expect a skill pass")],
    ["nulls", "Rightly silent", point.nulls_passed, metrics.null.cases, "null cases fire nothing"],
    ["answered", "Answered", point.answered, metrics.cases, say("cases fire a skill")],
    ["right", "Answered rightly", point.right, point.answered, "answered cases pass"],
  ];
  const share = ([key, label, part, whole, covers]) =>
    html("div", { class: "share", "data-share": key }, figureParts(label, percent(ratio(part, whole)), `${outOf(part, whole)} ${covers}`));
  const table = /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
  return [
    html("div", { class: "share" }, html("span", { class: "label" }, isCurrent ? "Today's setting" : "For routeval.toml"),
      html("pre", { id: "setting" }, `[router.${table}]\nthreshold = ${point.threshold}`)),
    shares.map(share),
  ];
}

function substitution() {
  const { point, isAsAsked } = chosenPoint();
  const which = Number.isFinite(Number(place.threshold)) ? "the nearest one" : "today's setting";
  return !isAsAsked && `The address asks for ${place.threshold}, which is not a position of the slider. This is ${which}, ${point.threshold}.`;
}

function thresholdSection() {
  if (movable.length === 0) return null;
  const keys = ["curve", "threshold"];
  const options = movable.map((index) => [deciders[index], deciders[index]]);
  return section("abstention", "Would another threshold do better?",
    controls(selectControl("Router", "curve", options, { threshold: null }), thresholdSlider()),
    live(keys, substitution, html("p", { id: "substitution", role: "status" })),
    columns(
      html("div", {}, chart("curve-chart", keys, drawCurves), html("p", { class: "inline legend" }, routers.map((_, index) => swatch(index)))),
      live(keys, thresholdReadout, html("div", { id: "readout" }))),
    note("A higher threshold answers fewer requests. Dots mark today's settings. These figures describe these cases; `routeval tune` judges a threshold on held-out ones."));
}

