// What each chart shows: its lines, unit and scale. Colours are names from css/tokens.css.
import { CORES, PERCENT, memoryUnit } from "./format.js";

// A level further above the use than this would flatten it, and the legend gives its value instead.
const FURTHEST_LEVEL = 3;
const HEADROOM = 1.12;

const MEAN = { label: "Mean", colour: "used", style: "area", fill: "used-soft" };
const PEAK = { label: "Peak", colour: "peak", style: "thin" };
const ASK = { label: "Ask", colour: "ask-line", isLevel: true };
const LIMIT = { ...ASK, style: "dot" };
const ADVISED = { label: "Advised", colour: "advised", style: "dash", isLevel: true };
const CAPACITY = { ...ASK, label: "Capacity" };

export const measured = (values) => values.filter((value) => value !== null);
const highest = (lines) => Math.max(0, ...lines.flatMap((line) => line.constant ?? measured(line.values)));

function unlessSame(values, others) {
  return values?.some((value, index) => value !== others?.[index]) ? values : undefined;
}

function panel(lines, unitFor, { fullScale }, least) {
  const present = lines.filter((line) => line.constant || measured(line.values ?? []).length);
  const use = present.filter((line) => !line.isLevel);
  if (!use.length) return null;
  const reach = Math.max(highest(use), least);
  const far = present.filter((line) => highest([line]) > FURTHEST_LEVEL * reach);
  const top = HEADROOM * Math.max(reach, highest(present.filter((line) => fullScale || !far.includes(line))));
  return { lines: present, top, unit: unitFor(top), hasFarLevels: far.length > 0 };
}

function memory({ columns }, marks, options) {
  const breakdown = [
    { label: "Anonymous", colour: "violet", style: "dot", values: columns.memory_anon_bytes },
    { label: "Page cache", colour: "rust", style: "dash", values: columns.memory_cache_bytes },
  ];
  const lines = [
    { ...PEAK, values: unlessSame(columns.memory_peak_bytes, columns.memory_mean_bytes) },
    { ...MEAN, values: columns.memory_mean_bytes },
    ...(options.breakdown ? breakdown : []),
    { ...ASK, values: columns.memory_ask_bytes },
    { ...LIMIT, label: "Limit", values: unlessSame(columns.memory_limit_bytes, columns.memory_ask_bytes) },
    { ...ADVISED, constant: Number(marks.memoryAdvised) },
    { ...CAPACITY, constant: Number(marks.memoryCapacity) },
  ];
  const shown = panel(lines, memoryUnit, options, 2 ** 22);
  return shown && { ...shown, showsKills: true };
}

function cpu({ columns }, marks, options) {
  const lines = [
    { ...PEAK, values: unlessSame(columns.cpu_peak_cores, columns.cpu_cores) },
    { ...MEAN, values: columns.cpu_cores },
    { ...ASK, values: columns.cpu_ask_cores },
    { ...LIMIT, label: "Cap", values: unlessSame(columns.cpu_limit_cores, columns.cpu_ask_cores) },
    { ...ADVISED, constant: Number(marks.cpuAdvised) },
    { ...ADVISED, label: "Advised cap", style: "dot", constant: Number(marks.cpuAdvisedCap) },
    { ...CAPACITY, constant: Number(marks.cpuCapacity) },
  ];
  return panel(lines, () => CORES, options, 0.01);
}

function strain({ columns }, marks, options) {
  const lines = [
    { label: "Throttled", colour: "rust", values: columns.cpu_throttled_ratio },
    { label: "CPU pressure", colour: "used", style: "dash", values: columns.cpu_pressure_ratio },
    { label: "Memory pressure", colour: "violet", style: "dot", values: columns.memory_pressure_ratio },
  ];
  const shown = panel(lines, () => PERCENT, options, 0.05);
  return shown && { ...shown, ticks: 4 };
}

// Each gives null where nothing of its kind was measured.
export const PANELS = { memory, cpu, strain };
