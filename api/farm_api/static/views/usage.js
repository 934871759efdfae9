// The books: who and what spent the time, energy and money.

import { get, getSome, save } from "../api.js";
import { h, patch } from "../dom.js";
import * as f from "../format.js";
import { button, card, choices, empty, facts, spendTiles, table, tile } from "../parts.js";

const GROUPS = { Job: "job", Token: "token", Worker: "worker", Day: "day" };
const MOST = 100;

export function usageView(root, app) {
  let by = "job";
  const choose = (chosen) => {
    by = chosen;
    app.refresh();
  };
  app.title("Usage");
  return async ({ usage }) => {
    const group = by;
    const [rows, rates] = await Promise.all([getSome("usage", MOST, { by: group }), get("rates")]);
    const price = (amount) => f.joined(f.money(amount, rates.currency));
    const exportCsv = button("Export CSV", () => save(`usage.csv?by=${group}`, `usage-by-${group}.csv`));
    patch(
      root,
      h(".heading", h("h1", "Usage"), exportCsv),
      h(
        "dl.tiles",
        tile("Worker time", [f.duration(usage.wall_seconds)], `${f.duration(usage.idle.wall_seconds)} idle`),
        tile("Attempts", [f.whole(usage.attempts)], `${f.whole(usage.failed.attempts)} failed`),
        tile("Written", f.bytes(usage.bytes), "to the store"),
        spendTiles(usage),
      ),
      card(
        `By ${group}`,
        choices("Group by", GROUPS, group, choose),
        rows.items.length ? usageTable(group, rows.items, price) : empty("Nothing spent", "Every attempt is billed here."),
        rows.more && h("footer", `These are the first ${MOST}. The export has them all.`),
      ),
      card(
        "Rate card",
        h("small", "Set by FARM_RATES. A change prices only new work."),
        facts({
          "CPU core": `${price(rates.cpu_core_hour)} an hour`,
          GPU: `${price(rates.gpu_hour)} an hour`,
          ...Object.fromEntries(Object.entries(rates.gpu_hour_by_model).map(([gpu, cost]) => [gpu, `${price(cost)} an hour`])),
          Storage: `${price(rates.storage_gb_month)} a GB-month`,
          PUE: f.figure(rates.pue),
          Grid: `${f.figure(rates.grid_g_per_kwh)} g CO₂ a kWh`,
        }),
      ),
    );
  };
}

function usageTable(group, rows, price) {
  const label = ({ key, name }) =>
    group === "job"
      ? [h("a", { href: `#/jobs/${key}` }, name || key), name && h("small", key)]
      : [key, name && h("small", name)];
  return table("Usage", rows, {
    [f.title(group)]: label,
    "Worker time#": ({ usage }) => f.duration(usage.wall_seconds),
    "Energy#": ({ usage }) => [f.joined(f.energy(usage.kwh)), h("small", f.source(usage))],
    "CO₂#": ({ usage }) => f.joined(f.carbon(usage.co2_kg)),
    "On failures#": ({ usage }) => price(usage.failed.cost),
    "On idling#": ({ usage }) => price(usage.idle.cost),
    "Cost#": ({ usage }) => h("strong", price(usage.cost)),
  });
}
