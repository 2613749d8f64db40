// Daily peaks, with what is expected of them and the capacity that they run into.
import { CONFIG, colour, plotlyLoaded, themed } from "./plotly.js";

function traces({ past_days: pastDays, past, days, expected, low, high, unit }) {
  const series = (name, x, values, style) => ({
    name,
    x,
    y: values.map((value) => (value === null ? null : value / unit.size)),
    mode: "lines",
    hovertemplate: `%{y:,.1f} ${unit.name}`,
    ...style,
  });
  const edge = { line: { width: 0, color: colour("used") } };
  return [
    series("At least", days, low, edge),
    series("At most", days, high, { ...edge, fill: "tonexty", fillcolor: colour("used-soft") }),
    series("Expected", days, expected, { line: { color: colour("used"), width: 1.5, dash: "4px,3px" } }),
    // With markers, since a day between two gaps has no line.
    series("Measured", pastDays, past, { mode: "lines+markers", marker: { size: 3 }, line: { color: colour("used"), width: 2 } }),
  ];
}

function layout({ past_days: pastDays, past, days, high, capacity, runs_out_on: runsOutOn, unit }) {
  const shapes = [];
  const level = capacity / unit.size;
  if (capacity) shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: level, y1: level, line: { color: colour("ask-line"), width: 2, dash: "dot" } });
  if (days.includes(runsOutOn)) shapes.push({ type: "line", yref: "paper", y0: 0, y1: 1, x0: runsOutOn, x1: runsOutOn, line: { color: colour("danger"), width: 1 } });
  return themed({
    shapes,
    dragmode: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("line"), font: { color: colour("text") } },
    xaxis: { type: "date", fixedrange: true, tickformat: "%-d %b", hoverformat: "%-d %b %Y", nticks: Math.min(6, pastDays.length + days.length) },
    yaxis: { range: [0, (1.1 * Math.max(capacity, ...past, ...high)) / unit.size || 1], nticks: 5 },
  });
}

async function draw() {
  await plotlyLoaded;
  for (const plot of document.querySelectorAll("[data-forecast]")) {
    const forecast = JSON.parse(plot.previousElementSibling.textContent);
    await Plotly.react(plot, { data: traces(forecast), layout: layout(forecast), config: CONFIG });
  }
}

document.addEventListener("themechange", draw);
draw();
