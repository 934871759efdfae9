// The list of jobs: whole on its own page, and its top on the overview.

import { get, getSome, session } from "../api.js";
import { h, patch } from "../dom.js";
import * as f from "../format.js";
import { button, chip, choices, empty, hasFiles, jobName, progress } from "../parts.js";

const PAGE = 25;
const STATES = ["running", "queued", "paused", "succeeded", "failed", "cancelled"];
const FILTERS = { All: null, ...Object.fromEntries(STATES.map((state) => [f.title(state), state])) };

/** The index of each job's first finished sample, which need not be 0. */
const covers = new Map();

export function jobsView(root, app) {
  let state = null;
  let most = PAGE;
  const show = (newState, newMost) => {
    [state, most] = [newState, newMost];
    app.refresh();
  };
  app.title("Jobs");
  return async () => {
    const { items, more } = await fetchJobs(most, { state });
    patch(
      root,
      h(".heading", h("h1", "Jobs"), choices("State", FILTERS, state, (chosen) => show(chosen, PAGE))),
      h("section.card", jobList(items), more && h("footer", button("Show more", () => show(state, most + PAGE)))),
    );
  };
}

export async function fetchJobs(most, query) {
  const page = await getSome("jobs", most, query);
  const uncovered = page.items.filter((job) => hasFiles(job) && job.kind !== "probe" && !covers.has(job.id));
  await Promise.all(
    uncovered.map(async (job) => {
      const { items } = await get(`jobs/${job.dataset_id}/samples`, { limit: 1 });
      if (items.length) covers.set(job.id, items[0].index);
    }),
  );
  return page;
}

export function jobList(jobs) {
  if (!jobs.length) {
    const start = session.maySubmit() && h("a.button.primary", { href: "#/new" }, "Render some faces");
    return empty("No jobs here", "A job turns a short spec into a labelled dataset.", start);
  }
  return h("ul.jobs", jobs.map(jobRow));
}

function jobRow(job) {
  const { done, total } = job.counts;
  const cover = hasFiles(job) && covers.has(job.id)
    ? h("farm-image.cover", { path: `jobs/${job.dataset_id}/samples/${covers.get(job.id)}/thumbnail` })
    : h("span.cover");
  const remark = job.waiting?.detail ?? job.error ?? (job.eta_seconds ? `${f.duration(job.eta_seconds)} left` : "");
  return h(
    "li",
    { "data-key": job.id },
    h(
      "a",
      { href: `#/jobs/${job.id}` },
      cover,
      h(".what", h("strong", jobName(job)), h("small", `${job.owner} · ${f.ago(job.created_at)}`)),
      h(".how-far", progress(job), h("small", h("span", `${f.whole(done)} of ${f.whole(total)}`), h("span", remark))),
      h("span.cost", f.joined(f.money(job.usage.cost, job.usage.currency))),
      chip(job.state),
    ),
  );
}
