// The pieces that several views share.

import { h } from "./dom.js";
import * as f from "./format.js";

const TONES = {
  live: ["running", "rendering", "busy", "finishing"],
  good: ["succeeded"],
  warn: ["paused", "waiting", "starting", "cancelling", "deleting"],
  bad: ["failed", "stopped", "quarantined"],
};

export const tone = (state) => Object.keys(TONES).find((name) => TONES[name].includes(state)) ?? "calm";
export const chip = (state) => h("span.chip", { class: tone(state) }, f.title(state));
export const ended = (job) => ["succeeded", "failed", "cancelled", "deleted"].includes(job.state);
export const hasFiles = (job) => job.counts.done > 0 && !job.state.startsWith("delet");
export const jobName = (job) => job.name || `${f.title(job.kind)} of ${f.plural(job.counts.total, "image")}`;
export const jobSize = ({ spec }) => (Array.isArray(spec.size) ? spec.size : [spec.size, spec.size]);

export const card = (heading, aside, ...content) =>
  h("section.card", { "data-key": heading }, h("header", h("h2", heading), aside), content);

export const empty = (heading, text, action) => h(".empty", h("strong", heading), h("p", text), action);

export const notice = (kind, heading, text, action) =>
  h(".notice", { class: kind, "data-key": heading }, h("div", h("strong", heading), h("p", text)), action);

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", "data-key": label, onclick, ...attributes }, label);

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export const tile = (label, [value, unit], note) =>
  h(".tile", h("dt", label), h("dd.value", value, unit && h("span", unit)), h("dd.note", note));

export const facts = (pairs) =>
  h("dl.facts", Object.entries(pairs).map(([name, value]) => h("div", h("dt", name), h("dd", value))));

export function spendTiles(usage) {
  const wasted = usage.cost ? (usage.failed.cost + usage.idle.cost) / usage.cost : 0;
  return [
    tile("Energy", f.energy(usage.kwh), f.source(usage)),
    tile("CO₂", f.carbon(usage.co2_kg), "at the grid's rate"),
    tile("Spend", f.money(usage.cost, usage.currency), `${f.percent(wasted)} idle or failed`),
  ];
}

/** A bar of shares between 0 and 1, each with its tone. */
export function meter(label, shares) {
  const first = Math.round(Math.min(1, Object.values(shares)[0]) * 100);
  const parts = Object.entries(shares).map(([kind, share]) =>
    h("i", { class: kind, style: `width: ${(Math.min(1, share) * 100).toFixed(2)}%` }),
  );
  return h(".meter", { role: "progressbar", "aria-label": label, "aria-valuenow": first }, parts);
}

export function progress(job) {
  const { done, failed, running, total } = job.counts;
  const kind = ["cancelled", "deleted", "paused"].includes(job.state) ? "calm" : "accent";
  return meter("Progress", { [kind]: done / total, bad: failed / total, pending: running / total });
}

export function choices(label, options, chosen, choose) {
  const buttons = Object.entries(options).map(([text, value]) =>
    button(text, () => choose(value), { "aria-pressed": String(value === chosen) }),
  );
  return h(".choices", { role: "group", "aria-label": label }, buttons);
}

/** `columns` maps a heading to a row's cell. A heading that ends in `#` is set right, for numbers. */
export function table(label, rows, columns) {
  const cells = (tag, content) =>
    Object.entries(columns).map(([heading, cell]) =>
      h(tag, { class: heading.endsWith("#") && "number" }, content(heading.replace(/#$/, ""), cell)),
    );
  const body = rows.map((row) => h("tr", cells("td", (_, cell) => cell(row))));
  return h(
    ".scroll",
    { tabindex: 0, role: "region", "aria-label": label },
    h("table", h("thead", h("tr", cells("th", (heading) => heading))), h("tbody", body)),
  );
}
