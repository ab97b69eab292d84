// Charts are drawn at their real size, so that their text stays legible on a phone.

const PLOT = { height: 260, left: 58, right: 20, top: 12, bottom: 42 };
const LABEL_HEIGHT = 15;
const SHARES = { max: 1, step: 0.25, format: (share) => `${share * 100}%` };

// Not a key of the address: it stands for the view being laid out, and for each change of the window's size.
const SIZE = "size";

function chart(id, keys, draw) {
  const container = html("div", { id, class: "chart" });
  watch([SIZE, ...keys], () => container.isConnected && draw(container));
  return container;
}

function drawCharts() {
  for (const { keys, update } of watchers) if (keys.includes(SIZE)) update();
}

// An axis from 0 that holds `most` in at most five round steps.
function roundAxis(most, title) {
  const reach = Math.max(4, most * 1.05);
  const magnitude = 10 ** Math.floor(Math.log10(reach / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => reach / size <= 5);
  return { max: Math.ceil(reach / step) * step, step, title, format: (value) => value.toLocaleString("en-US", { notation: "compact" }) };
}

// Draws the axes into `container`, and returns the drawing with its two scales.
function plot(container, description, across, up) {
  const width = Math.max(container.clientWidth, 240);
  const { height, left, right, top, bottom } = PLOT;
  const x = (value) => left + (value / across.max) * (width - left - right);
  const y = (value) => height - bottom - (value / up.max) * (height - top - bottom);
  const ticks = ({ max, step }) => Array.from({ length: Math.round(max / step) + 1 }, (_, index) => index * step);
  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    ticks(up).map((tick) => [
      svg("line", { class: "grid", x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick)),
    ]),
    ticks(across).map((tick) => svg("text", { x: x(tick), y: y(0) + 17, "text-anchor": "middle" }, across.format(tick))),
    svg("text", { x: x(across.max / 2), y: height - 5, "text-anchor": "middle" }, across.title),
    svg("text", { transform: `translate(11 ${y(up.max / 2)}) rotate(-90)`, "text-anchor": "middle" }, up.title));
  container.replaceChildren(drawing);
  return { drawing, x, y, width };
}

// Names each router's dot on its roomier side, moving a name down until it is clear of those above.
function labelDots({ drawing, width }, dots) {
  const placed = [];
  for (const dot of [...dots].sort((a, b) => a.y - b.y)) {
    const before = dot.x > width * 0.6;
    const label = svg("text", { class: `router ${series(dot.index)}`, x: dot.x + (before ? -10 : 10), "text-anchor": before ? "end" : "start" },
      routers[dot.index].name);
    drawing.append(svg("circle", { class: `dot ${series(dot.index)}`, cx: dot.x, cy: dot.y, r: 5 }), label);
    const { x: from, width: length } = label.getBBox();
    const beside = placed.filter((other) => other.from < from + length && from < other.from + other.length);
    const y = Math.max(dot.y + 4, ...beside.map((other) => other.y + LABEL_HEIGHT));
    label.setAttribute("y", y);
    placed.push({ from, length, y });
  }
}

