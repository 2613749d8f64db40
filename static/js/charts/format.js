// Numbers and times as the charts write them. All times are UTC.
const MIB = 2 ** 20;
const GIB = 2 ** 30;
const MOMENT = { timeZone: "UTC", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };

export const CORES = { name: "cores", size: 1, digits: 3, leastDigits: 2 };
export const PERCENT = { name: "%", size: 0.01, digits: 1 };

export function memoryUnit(largest) {
  return largest >= 10 * GIB ? { name: "GiB", size: GIB, digits: 2 } : { name: "MiB", size: MIB, digits: 0 };
}

export function amount(value, unit) {
  const digits = { minimumFractionDigits: unit.leastDigits, maximumFractionDigits: unit.digits };
  return `${(value / unit.size).toLocaleString("en-US", digits)} ${unit.name}`;
}

export function moment(seconds, step) {
  return new Date(seconds * 1000).toLocaleString("en-GB", step < 60 ? { ...MOMENT, second: "2-digit" } : MOMENT);
}

export function duration(seconds) {
  const [size, name] = [[3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= size);
  return `${seconds / size} ${name}`;
}

// Plotly knows no time zones: it shows a date as it is written.
export function toPlotly(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, -1);
}

export function fromPlotly(text) {
  const [day, time = "00"] = text.split(/[ T]/);
  const [hours, minutes = 0, seconds = 0] = time.split(":").map(Number);
  return Date.parse(day) / 1000 + hours * 3600 + minutes * 60 + seconds;
}
