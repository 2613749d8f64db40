// Every start on record, laid over each other by the instance's age.
import { CORES, duration, memoryUnit, moment } from "./format.js";
import { CONFIG, colour, plotlyLoaded, themed } from "./plotly.js";

const TICK_STEPS = [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const starts = JSON.parse(document.getElementById("start-curves").textContent);
const startupSeconds = () => Number(document.getElementById("chart-marks").dataset.startupSeconds ?? 0);

function trace(start, column, unit) {
  const isLatest = start === starts[0];
  // Each value is the highest since the age before it, so the line is steps.
  return {
    mode: "lines",
    x: [0, ...start.ages_seconds],
    y: [start[column][0], ...start[column]].map((value) => (value === null ? null : value / unit.size)),
    line: { color: colour(isLatest ? "used" : "muted"), width: isLatest ? 2 : 1, shape: "vh" },
    opacity: isLatest ? 1 : 0.45,
    hovertemplate: `Started ${moment(start.started_at, 60)} UTC<br>%{y:,.${unit.digits}f} ${unit.name}<extra></extra>`,
  };
}

function layout() {
  const followed = Math.max(...starts.map((start) => start.ages_seconds.at(-1)));
  const end = Math.min(followed, Math.max(600, 3 * startupSeconds()));
  const step = TICK_STEPS.find((each) => end <= 5 * each) ?? 3600;
  const tickvals = Array.from({ length: Math.ceil(end / step) }, (_, index) => index * step);
  const band = { x0: 0, x1: startupSeconds(), yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
  return themed({
    dragmode: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("line"), font: { color: colour("text") } },
    shapes: [{ ...band, fillcolor: colour("startup-soft") }],
    xaxis: { range: [0, end], fixedrange: true, tickvals, ticktext: tickvals.map((age) => (age ? duration(age) : "0")) },
    yaxis: { rangemode: "tozero", nticks: 5 },
  });
}

async function draw() {
  await plotlyLoaded;
  for (const box of document.querySelectorAll("[data-starts]")) {
    const column = box.dataset.starts;
    const values = starts.flatMap((start) => start[column]).filter((value) => value !== null);
    box.hidden = !values.length;
    if (box.hidden) continue;
    const unit = column === "cpu_cores" ? CORES : memoryUnit(values.reduce((one, other) => Math.max(one, other)));
    box.querySelector("[data-unit]").textContent = unit.name;
    const data = starts.toReversed().map((start) => trace(start, column, unit));
    await Plotly.react(box.querySelector(".plot"), { data, layout: layout(), config: CONFIG });
  }
}

document.addEventListener("themechange", draw);
draw();
