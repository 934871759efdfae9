// Charts made of plain boxes, so that they fit any width and take the page's colours.

import { h } from "./dom.js";
import * as f from "./format.js";

const MOST_BARS = 72;

/** The smallest round number that is at least `value`, and still round when halved. */
function ceiling(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value || 1));
  return [1, 2, 4, 6, 8, 10].map((step) => step * magnitude).find((top) => top >= value);
}

export function throughputChart(points) {
  const span = Math.ceil(points.length / MOST_BARS);
  const bars = [];
  for (let start = 0; start < points.length; start += span) {
    const group = points.slice(start, start + span);
    const mean = (key) => group.reduce((sum, point) => sum + point[key], 0) / group.length;
    bars.push({ at: group[0].at, done: mean("done"), failed: mean("failed") });
  }
  const peak = Math.max(...bars.map((bar) => bar.done + bar.failed));
  const top = ceiling(peak || 10);
  const part = (kind, value) => h("i", { class: kind, style: `height: ${((value / top) * 100).toFixed(1)}%` });
  const columns = bars.map((bar) =>
    h(
      "div",
      { title: `${f.clock(bar.at)}: ${f.figure(bar.done)} images and ${f.figure(bar.failed)} failed attempts a minute` },
      part("bad", bar.failed),
      part("accent", bar.done),
    ),
  );
  const times = [0, 1, 2].map((third) => f.clock(bars[Math.floor((bars.length * third) / 3)].at));
  return h(
    ".chart",
    { role: "img", "aria-label": `Images a minute. The peak is ${f.figure(peak)}.` },
    h(".ticks", [top, top / 2, 0].map((tick) => h("span", f.figure(tick)))),
    h(".columns", columns, !peak && h("p", "Nothing was rendered in this time.")),
    h(".times", [...times, "now"].map((time) => h("span", time))),
  );
}

export function histogram(name, bins) {
  const total = bins.reduce((sum, bin) => sum + bin.count, 0) || 1;
  const peak = Math.max(1, ...bins.map((bin) => bin.count));
  const rows = bins.map((bin) =>
    h(
      "li",
      { title: f.plural(bin.count, "image") },
      h("span", f.words(bin.value)),
      h("div", h("i.accent", { style: `width: ${((bin.count / peak) * 100).toFixed(1)}%` })),
      h("span", bin.count && bin.count < total / 100 ? "<1%" : `${Math.round((bin.count / total) * 100)}%`),
    ),
  );
  return h("section.card.histogram", { "data-key": name }, h("h3", f.title(name)), h("ul", rows));
}
