// Fetches the window that the address names, draws it, and keeps it fresh.
import { caption, legend, tableRows } from "./captions.js";
import { Crosshair } from "./crosshair.js";
import { figure } from "./figure.js";
import { fromPlotly } from "./format.js";
import { PANELS } from "./panels.js";
import { plotlyLoaded } from "./plotly.js";

const SHORTEST_ZOOM_SECONDS = 30;

const root = document.getElementById("charts");
const part = (name) => root.querySelector(`[data-${name}]`);
const option = (name) => root.querySelector(`[data-option="${name}"]`);
// The advice and capacity, from a part of the page that is kept fresh.
const marks = () => document.getElementById("chart-marks").dataset;
const startupSeconds = () => Number(marks().startupSeconds ?? 0);
const crosshair = new Crosshair(root);

let chart, request, timer;

async function load() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  try {
    const [response] = await Promise.all([fetch(root.dataset.source + location.search, { signal }), plotlyLoaded]);
    if (!response.ok) throw new Error(response.statusText);
    chart = await response.json();
  } catch {
    if (signal.aborted) return;
    part("caption").textContent = "The charts could not be loaded. Trying again…";
    return refreshAfter(10);
  }
  await draw();
  root.ariaBusy = false;
  const isPast = chart.range === "zoom" && chart.end < Date.now() / 1000 - 300;
  if (!isPast) refreshAfter(Math.min(chart.step_seconds, 60));
}

function refreshAfter(seconds) {
  clearTimeout(timer);
  // Plotly lays a cover over the page while a zoom is being dragged.
  timer = setTimeout(() => (document.hidden || document.querySelector(".dragcover") ? refreshAfter(1) : load()), seconds * 1000);
}

async function draw() {
  if (!chart) return;
  const options = { breakdown: option("breakdown").checked, fullScale: option("fullScale").checked };
  const views = [];
  for (const box of root.querySelectorAll("[data-chart]")) {
    const panel = PANELS[box.dataset.chart](chart, marks(), options);
    box.hidden = !panel;
    if (panel) views.push({ box, panel, frame: box.querySelector(".plot-frame") });
  }
  describe(views);
  crosshair.follow(chart, views);
  await Promise.all(views.map(drawPanel));
}

async function drawPanel({ box, panel }) {
  const plot = box.querySelector(".plot");
  const isNew = !plot.data;
  box.querySelector("[data-unit]").textContent = panel.unit.name;
  box.querySelector(".legend").replaceChildren(...legend(panel, chart, startupSeconds()));
  await Plotly.react(plot, figure(panel, chart, startupSeconds()));
  if (!isNew) return;
  plot.on("plotly_relayout", ({ "xaxis.range[0]": start, "xaxis.range[1]": end }) => {
    if (start && end) zoom(fromPlotly(start), fromPlotly(end));
  });
  plot.on("plotly_doubleclick", resetZoom);
}

function describe(views) {
  part("caption").textContent = caption(chart);
  part("empty").hidden = views.length > 0;
  part("figures").hidden = !views.length;
  part("zoom-out").hidden = chart.range !== "zoom";
  part("last-start").hidden = chart.range === "zoom" || !chart.starts.length;
  option("breakdown").parentElement.hidden = !chart.columns.memory_anon_bytes && !chart.columns.memory_cache_bytes;
  option("fullScale").parentElement.hidden = !views.some(({ panel }) => panel.hasFarLevels);
  for (const link of root.querySelectorAll("[data-range]")) link.ariaCurrent = link.dataset.range === chart.range;
  part("figures").querySelector("tbody").replaceChildren(...views.flatMap(({ box, panel }) => tableRows(panel, box.dataset.title)));
}

function go(changes) {
  const address = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  if (address.href !== location.href) history.pushState(null, "", address);
  root.ariaBusy = true;
  load();
}

function zoom(start, end) {
  go({ start: Math.floor(start), end: Math.ceil(Math.max(end, start + SHORTEST_ZOOM_SECONDS)) });
}

function resetZoom() {
  go({ start: null, end: null });
}

function zoomToLastStart() {
  // The start lies somewhere within its step.
  const start = chart.starts.at(-1);
  const length = Math.max(startupSeconds(), 60);
  zoom(start - length, Math.min(start + chart.step_seconds + 4 * length, chart.end));
}

root.addEventListener("click", (event) => {
  const { range } = event.target.dataset;
  if (range === undefined || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  go({ range, start: null, end: null });
});
root.addEventListener("change", draw);
part("zoom-out").addEventListener("click", resetZoom);
part("last-start").addEventListener("click", zoomToLastStart);
document.addEventListener("themechange", draw);
window.addEventListener("popstate", load);
load();
