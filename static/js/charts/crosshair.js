// One crosshair over all the charts, moved by pointer, finger or arrow keys.
import { readout } from "./captions.js";
import { MARGIN } from "./plotly.js";

const SNAP_PIXELS = 12;

const plotWidth = (frame) => frame.clientWidth - MARGIN.l - MARGIN.r;

function measuredIndexes({ time, columns, start, end }) {
  const inView = [...time.keys()].filter((at) => time[at] >= start && time[at] <= end);
  return inView.filter((at) => Object.values(columns).some((values) => values[at] !== null));
}

export class Crosshair {
  constructor(root) {
    this.root = root;
    this.views = [];
    for (const frame of root.querySelectorAll(".plot-frame")) {
      for (const name of ["pointermove", "pointerdown"]) frame.addEventListener(name, (event) => this.point(frame, event));
      frame.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.hide());
      frame.addEventListener("blur", () => this.hide());
      frame.addEventListener("keydown", (event) => this.step(frame, event));
    }
  }

  follow(chart, views) {
    Object.assign(this, { chart, views, indexes: measuredIndexes(chart) });
    if (this.time >= chart.start && this.time <= chart.end) this.snap(this.time);
    else this.hide();
  }

  point(frame, event) {
    const share = (event.clientX - frame.getBoundingClientRect().left - MARGIN.l) / plotWidth(frame);
    if (!this.views.length || share < 0 || share > 1) return this.hide();
    this.snap(this.chart.start + share * (this.chart.end - this.chart.start));
  }

  step(frame, event) {
    if (event.key === "Escape") this.hide();
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || !this.views.length || event.altKey) return;
    event.preventDefault();
    const position = this.indexes.findIndex((at) => this.chart.time[at] >= this.time);
    const next = position < 0 ? this.indexes.at(-1) : this.indexes[position + direction * (event.shiftKey ? 10 : 1)];
    frame.querySelector(".readout").setAttribute("aria-live", "polite");
    if (next !== undefined) this.show(this.chart.time[next], next);
  }

  snap(time) {
    if (!this.views.length) return;
    const { chart } = this;
    const distance = (at) => Math.abs(chart.time[at] - time);
    const nearest = this.indexes.reduce((best, at) => (distance(at) < distance(best) ? at : best), this.indexes[0]);
    const slack = (SNAP_PIXELS * (chart.end - chart.start)) / plotWidth(this.views[0].frame);
    const neighbour = nearest + Math.sign(time - chart.time[nearest]);
    const isOnLine = distance(nearest) <= slack || this.indexes.includes(neighbour);
    if (isOnLine) this.show(chart.time[nearest], nearest);
    else this.show(time, null);
  }

  show(time, index) {
    this.time = time;
    const share = (time - this.chart.start) / (this.chart.end - this.chart.start);
    for (const { frame, panel } of this.views) {
      const line = frame.querySelector(".crosshair");
      const left = MARGIN.l + share * plotWidth(frame);
      line.hidden = false;
      line.style.left = `${left}px`;
      line.classList.toggle("flipped", left > frame.clientWidth / 2);
      line.firstElementChild.replaceChildren(...readout(panel, this.chart, time, index));
    }
  }

  hide() {
    this.time = undefined;
    for (const line of this.root.querySelectorAll(".crosshair")) {
      line.hidden = true;
      line.firstElementChild.removeAttribute("aria-live");
    }
  }
}
