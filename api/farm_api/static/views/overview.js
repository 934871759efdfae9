// The farm at a glance.

import { get, getSome } from "../api.js";
import { throughputChart } from "../charts.js";
import { h, patch } from "../dom.js";
import * as f from "../format.js";
import { button, card, chip, choices, empty, meter, spendTiles, table, tile, tone } from "../parts.js";
import { fetchJobs, jobList } from "./jobs.js";

const SPANS = { "15 min": 15, "1 h": 60, "6 h": 360, "24 h": 1440 };
const FEW_WORKERS = 12;

export function overviewView(root, app) {
  let minutes = 60;
  let allWorkers = false;
  const chooseSpan = (chosen) => {
    minutes = chosen;
    app.refresh();
  };
  const toggleWorkers = () => {
    allWorkers = !allWorkers;
    app.refresh();
  };
  app.title("Overview");
  return async (farm) => {
    const [points, jobs, workers] = await Promise.all([
      get("throughput", { minutes }),
      fetchJobs(6),
      getSome("workers", allWorkers ? 10_000 : FEW_WORKERS),
    ]);
    const more = (workers.more || allWorkers) && button(allWorkers ? "Show fewer" : "Show all", toggleWorkers);
    patch(
      root,
      h(".hero", { class: tone(farm.state) }, h("h1", f.title(farm.state)), h("p", summary(farm))),
      h(
        "dl.tiles",
        tile("Queue", [f.whole(farm.queued_images)], `${f.whole(farm.running_images)} in flight`),
        tile("Speed", f.rate(farm.images_per_second), `${f.whole(farm.done_images)} rendered in all`),
        workersTile(farm),
        spendTiles(farm.usage),
      ),
      card("Images a minute", choices("Time span", SPANS, minutes, chooseSpan), throughputChart(points)),
      card("Latest jobs", jobs.more && h("a", { href: "#/jobs" }, "All jobs"), jobList(jobs.items)),
      card("Workers", more, workerTable(workers.items)),
    );
  };
}

function summary(farm) {
  const { running = 0, queued = 0, paused = 0 } = farm.jobs;
  if (farm.state === "stopped") return "No dispatcher is running, so jobs wait. Start one with “farm dispatcher”.";
  const reasons = Object.entries(farm.waiting).filter(([, jobs]) => jobs);
  const parts = [
    running && `${f.plural(running, "job")} running`,
    queued && `${f.plural(queued, "job")} queued`,
    paused && `${f.plural(paused, "job")} paused`,
    reasons.length && `waiting: ${reasons.map(([reason]) => f.words(reason)).join(", ")}`,
  ];
  return parts.filter(Boolean).join(" · ") || "Nothing is queued. Workers start when a job arrives.";
}

function workersTile(farm) {
  const count = (kind, states) => states.reduce((sum, state) => sum + (farm.workers[kind]?.[state] ?? 0), 0);
  const [cpu, gpu] = ["cpu", "gpu"].map((kind) => count(kind, ["starting", "idle", "busy"]));
  const busy = count("cpu", ["busy"]) + count("gpu", ["busy"]);
  return tile("Workers", [f.whole(busy), `of ${f.whole(cpu + gpu)} busy`], `${f.whole(gpu)} GPU · ${f.whole(cpu)} CPU`);
}

function workerTable(workers) {
  if (!workers.length) return empty("No workers", "They start when there is work, and leave when there is none.");
  return table("Workers", workers, {
    Worker: (worker) => [h("code", worker.id), h("small", worker.node)],
    Device: (worker) => [worker.device || worker.kind.toUpperCase(), worker.note && h("small", worker.note)],
    State: (worker) => chip(worker.state),
    Job: (worker) => worker.job_id && h("a", { href: `#/jobs/${worker.job_id}` }, h("code", worker.job_id)),
    Load: (worker) => h(".load", meter("Load", { accent: worker.load }), f.percent(worker.load)),
    "Power#": (worker) => [f.joined(f.power(worker.watts)), h("small", f.source(worker.usage))],
    "Memory#": (worker) => f.joined(f.bytes(worker.memory_bytes)),
    "Images#": (worker) => f.whole(worker.images),
  });
}
