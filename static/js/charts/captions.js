// The words around the charts: legends, the readout and the table. All of it is set as text.
import { amount, duration, moment } from "./format.js";
import { measured } from "./panels.js";

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function swatch({ colour, style = "" }) {
  const made = element("span");
  made.className = `swatch ${style}`;
  made.style.color = `var(--${colour})`;
  return made;
}

export function caption(chart) {
  const step = chart.step_seconds;
  const ending = chart.ended ? ", where its history ends" : "";
  return `${moment(chart.start, step)} to ${moment(chart.end, step)} UTC${ending} · steps of ${duration(step)}`;
}

export function legend(panel, chart, startupSeconds) {
  const entries = [...panel.lines];
  if (chart.starts.length) entries.push({ label: startupSeconds ? "Startup" : "Start", colour: "startup", style: startupSeconds ? "band" : "rule" });
  if (chart.oom_kills.length && panel.showsKills) entries.push({ label: "OOM kill", colour: "danger", style: "cross" });
  return entries.map((entry) => element("li", swatch(entry), entry.label, ...offScale(entry, panel)));
}

function offScale(line, { top, unit }) {
  const highest = line.isLevel ? (line.constant ?? Math.max(...measured(line.values))) : 0;
  return highest > top ? [" ", element("strong", `↑ ${amount(highest, unit)}`), " (off the scale)"] : [];
}

// `index` is null in a gap.
export function readout(panel, chart, time, index) {
  const heading = element("p", `${moment(time, chart.step_seconds)} UTC`);
  heading.className = "muted";
  if (index === null) return [heading, element("p", "Not measured")];
  const rows = panel.lines.flatMap((line) => {
    const value = line.constant ?? line.values[index];
    return value === null ? [] : [element("p", swatch(line), line.label, element("strong", amount(value, panel.unit)))];
  });
  const kills = panel.showsKills && chart.columns.oom_kills?.[index];
  if (kills) rows.push(element("p", "OOM kills", element("strong", kills)));
  return [heading, ...rows];
}

export function tableRows(panel, title) {
  return panel.lines.map((line) => {
    const values = line.constant ? [line.constant] : measured(line.values);
    const figures = {
      Lowest: Math.min(...values),
      Average: values.reduce((sum, value) => sum + value) / values.length,
      Highest: Math.max(...values),
      Latest: values.at(-1),
    };
    const cells = Object.entries(figures).map(([label, value]) => {
      const cell = element("td", amount(value, panel.unit));
      cell.className = "number";
      cell.dataset.label = label;
      return cell;
    });
    return element("tr", Object.assign(element("th", `${title}: ${line.label}`), { scope: "row" }), ...cells);
  });
}
