// A panel as Plotly's traces and layout. Only numbers and fixed labels get here, never a name.
import { toPlotly } from "./format.js";
import { CONFIG, colour, themed } from "./plotly.js";

// Beyond this many, a line at each start would hide the use.
const MOST_RULED_STARTS = 40;

function lineTraces(line, chart, unit) {
  const stroke = {
    color: colour(line.colour),
    width: line.style === "thin" ? 1 : 1.75,
    dash: { dash: "6px,4px", dot: "2px,3px" }[line.style],
    shape: line.isLevel ? "hv" : "linear",
  };
  const x = (line.constant ? [chart.start, chart.end] : chart.time).map(toPlotly);
  const y = (line.values ?? [line.constant, line.constant]).map((value) => (value === null ? null : value / unit.size));
  // A line cannot show a point that has a gap on both sides.
  const alone = [...y.keys()].filter((at) => y[at] !== null && (y[at - 1] ?? y[at + 1] ?? null) === null);
  const marker = { color: stroke.color, size: 5, symbol: line.isLevel ? "line-ew-open" : "circle" };
  return [
    ...(line.fill ? [areaTrace(x, y, line.fill)] : []),
    { name: line.label, mode: "lines", x, y, line: stroke },
    { mode: "markers", x: alone.map((at) => x[at]), y: alone.map((at) => y[at]), marker },
  ];
}

// Plotly's own fill would bridge the gaps, so this outline drops to zero at each.
function areaTrace(x, y, fill) {
  const outline = [...y.keys()].filter((at) => y[at] !== null).flatMap((at) => [
    ...((y[at - 1] ?? null) === null ? [[x[at], 0]] : []),
    [x[at], y[at]],
    ...((y[at + 1] ?? null) === null ? [[x[at], 0]] : []),
  ]);
  const [xs, ys] = [0, 1].map((axis) => outline.map((point) => point[axis]));
  return { mode: "none", x: xs, y: ys, fill: "tozeroy", fillcolor: colour(fill) };
}

function startTraces({ starts }, seconds, top) {
  const bands = {
    name: "Startup",
    mode: "none",
    x: starts.flatMap((start) => [...[start, start, start + seconds, start + seconds].map(toPlotly), null]),
    y: starts.flatMap(() => [0, top, top, 0, null]),
    fill: "toself",
    fillcolor: colour("startup-soft"),
  };
  const height = starts.length > MOST_RULED_STARTS ? top / 25 : top;
  const rules = {
    name: "Start",
    mode: "lines",
    x: starts.flatMap((start) => [toPlotly(start), toPlotly(start), null]),
    y: starts.flatMap(() => [0, height, null]),
    line: { color: colour("startup"), width: 1 },
    opacity: 0.55,
  };
  return seconds ? [bands, rules] : [rules];
}

function killTrace({ oom_kills: kills }, top) {
  const marker = { symbol: "x", size: 10, color: colour("danger") };
  return { name: "OOM kill", mode: "markers", x: kills.map(toPlotly), y: kills.map(() => top * 0.96), marker };
}

function layout(panel, chart) {
  return themed({
    // On a touch screen, a drag must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: {
      type: "date",
      range: [chart.start, chart.end].map(toPlotly),
      tickformatstops: [
        { dtickrange: [null, 59_999], value: "%H:%M:%S" },
        { dtickrange: [60_000, 21_599_999], value: "%H:%M" },
        { dtickrange: [21_600_000, 86_399_999], value: "%a %H:%M" },
        { dtickrange: [86_400_000, null], value: "%-d %b" },
      ],
    },
    yaxis: { range: [0, panel.top / panel.unit.size], nticks: panel.ticks ?? 6 },
  });
}

export function figure(panel, chart, startupSeconds) {
  const top = panel.top / panel.unit.size;
  const traces = [
    ...startTraces(chart, startupSeconds, top),
    ...panel.lines.flatMap((line) => lineTraces(line, chart, panel.unit)),
    ...(panel.showsKills ? [killTrace(chart, top)] : []),
  ];
  return { data: traces.filter((trace) => trace.x.length), layout: layout(panel, chart), config: CONFIG };
}
