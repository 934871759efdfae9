// One job: how far it is, what it waits for, what it holds, and what can be done to it.

import { call, get, getSome, saveArchive, session } from "../api.js";
import { histogram } from "../charts.js";
import { h, patch } from "../dom.js";
import * as f from "../format.js";
import * as parts from "../parts.js";
import { button, chip, empty, ended, field, hasFiles, notice, tile } from "../parts.js";
import { gallery } from "./gallery.js";
import { toYaml } from "./spec-text.js";

const FOREMOST = "age sex ancestry skin_tone yaw pitch roll expression eyewear headwear facewear occluder".split(" ");
const BUDGETS = {
  cost: ["Money", (amount, job) => f.money(amount, job.usage.currency)],
  kwh: ["Energy", f.energy],
  co2_kg: ["CO₂", f.carbon],
};

export function jobView(root, app, rawId, firstTab) {
  const path = `jobs/${encodeURIComponent(rawId)}`;
  const tabs = { gallery: gallery(app), contents, failures, history, spec };
  const page = root.appendChild(h("div.stack"));
  let tab = Object.hasOwn(tabs, firstTab) ? firstTab : "gallery";
  let refusal = null;

  async function act(method, action, body) {
    refusal = await call(method, path + action, body).then(() => null, (error) => error.message);
    app.refresh();
  }

  function chooseTab(chosen) {
    tab = chosen;
    window.history.replaceState(null, "", `#/${path}/${tab}`);
    app.refresh();
  }

  return async () => {
    const job = await get(path);
    const shown = tab;
    const content = await tabs[shown](job);
    const label = (name) => f.title(name) + (name === "failures" && job.usage.failed.attempts ? ` (${f.whole(job.usage.failed.attempts)})` : "");
    const ask = (question) => askInDialog(root, question);
    if (root.isConnected) app.title(parts.jobName(job));
    patch(
      page,
      heading(job, session.mayChange(job) ? actions(job, act, ask) : []),
      refusal && h(".notice.bad", { role: "alert" }, refusal),
      job.error && notice("bad", "Why it failed", job.error),
      job.waiting && notice("warn", "Why it waits", job.waiting.detail),
      progressCard(job),
      h(
        "nav.tabs",
        { "aria-label": "About this job" },
        Object.keys(tabs).map((name) =>
          button(label(name), () => chooseTab(name), { "aria-current": name === shown && "true", "data-key": name }),
        ),
      ),
      h("div.stack", { "data-key": shown }, content),
    );
  };
}

function heading(job, buttons) {
  const about = [parts.jobSize(job).join("×"), job.spec.quality, `seed ${job.spec.seed}`, job.owner, f.ago(job.created_at)];
  return h(
    ".heading",
    h(
      "div",
      h(".titled", h("h1", parts.jobName(job)), h("span", { role: "status", "aria-label": "The job's state" }, chip(job.state))),
      h("p.muted", h("code", job.id), ` · ${about.join(" · ")}`),
    ),
    h(".actions", buttons, hasFiles(job) && button("Download", () => saveArchive(job.dataset_id), { class: "primary" })),
  );
}

function actions(job, act, ask) {
  const active = ["queued", "running"].includes(job.state);
  const kept = ended(job) && job.state !== "deleted";
  const number = (name, value, attributes) => h("input", { name, value, type: "number", step: "any", min: 0, ...attributes });
  const confirmed = (question, then) => () => ask(question).then((answers) => answers && then(answers));

  const cancel = { title: "Cancel this job?", verb: "Cancel job", content: h("p", "The images so far are kept.") };
  const remove = {
    title: "Delete this job?",
    verb: "Delete files",
    content: h("p", `This deletes ${f.plural(job.counts.done, "image")} in ${job.location}, and can't be undone.`),
  };
  const extend = {
    title: "Render more images",
    verb: "Extend",
    content: field("New total", number("count", job.counts.total * 2, { min: job.counts.total + 1, step: 1, required: true })),
  };
  const budget = {
    title: "Budget",
    verb: "Save",
    content: [
      h("p", "The job pauses at the first limit that it reaches. An empty field is no limit."),
      field(`Money (${job.usage.currency})`, number("cost", job.budget.cost)),
      field("Energy (kWh)", number("kwh", job.budget.kwh)),
      field("CO₂ (kg)", number("co2_kg", job.budget.co2_kg)),
    ],
  };
  return [
    active && button("Pause", () => act("POST", "/pause"), { "data-key": "hold" }),
    job.state === "paused" && button("Resume", () => act("POST", "/resume"), { "data-key": "hold" }),
    (job.counts.failed > 0 || job.state === "failed") && job.state !== "deleted" && button("Retry", () => act("POST", "/retry")),
    (active || job.state === "paused") && [
      button("Budget", confirmed(budget, (limits) => act("PATCH", "", { budget: limits }))),
      button("Cancel", confirmed(cancel, () => act("POST", "/cancel")), { class: "danger" }),
    ],
    kept && job.kind === "render" && !job.spec.design && button("Extend", confirmed(extend, (answers) => act("POST", "/extend", answers))),
    kept && button("Delete", confirmed(remove, () => act("DELETE", "")), { class: "danger" }),
  ];
}

/** Resolves to the numbers typed into the dialog, or to null if it was dismissed. */
function askInDialog(root, { title, verb, content }) {
  const buttons = h(".actions", button("Back", () => dialog.close()), h("button.primary", { value: "yes" }, verb));
  const form = h("form.stack", { method: "dialog" }, h("h2", title), content, buttons);
  const dialog = root.appendChild(h("dialog.question", { "aria-label": title }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const typed = [...new FormData(form)].filter(([, text]) => text).map(([name, text]) => [name, Number(text)]);
      dialog.remove();
      resolve(dialog.returnValue ? Object.fromEntries(typed) : null);
    };
  });
}

function progressCard(job) {
  const { done, failed, running, total } = job.counts;
  const took = job.started_at && (new Date(job.finished_at ?? Date.now()) - new Date(job.started_at)) / 1000;
  const elapsed = took ? f.duration(Math.max(0, took)) : "–";
  const speed = ended(job) ? took > 0 && done / took : job.images_per_second;
  const others = [running && `${f.whole(running)} in flight`, failed && `${f.whole(failed)} failed`];
  const budgets = Object.entries(BUDGETS).filter(([name]) => job.budget[name]);
  return h(
    "section.card.progress",
    h(
      "header",
      h("p", h("strong", f.whole(done)), ` of ${f.plural(total, "image")}`),
      h("p", [...others, f.percent(done / total)].filter(Boolean).join(" · ")),
    ),
    parts.progress(job),
    h(
      "dl.tiles",
      ended(job)
        ? tile("Took", [elapsed], `ended ${f.ago(job.finished_at ?? job.created_at)}`)
        : tile("Time left", [job.eta_seconds ? f.duration(job.eta_seconds) : "–"], took ? `${elapsed} so far` : "not started"),
      tile(
        "Speed",
        speed ? f.rate(speed) : ["–"],
        done ? `${f.duration(job.usage.wall_seconds / done)} an image` : "no image yet",
      ),
      tile("Size", f.bytes(job.usage.bytes), "written"),
      parts.spendTiles(job.usage),
    ),
    budgets.map(([name, [label, format]]) => {
      const share = job.usage[name] / job.budget[name];
      const [spent, limit] = [job.usage[name], job.budget[name]].map((amount) => f.joined(format(amount, job)));
      const bar = parts.meter(`${label} budget`, { [share >= 0.9 ? "warn" : "accent"]: share });
      return h(".budget", h("span", `${label} budget`), bar, h("span", `${spent} of ${limit}`));
    }),
  );
}

async function contents(job) {
  const found = Object.entries(await get(`jobs/${job.dataset_id}/histograms`)).filter(([, bins]) => bins.length);
  if (!found.length) return h(".card", empty("Nothing to count yet", "Pose, age, skin tone and more appear as images land."));
  const charts = (entries) => h(".histograms", entries.map(([name, bins]) => histogram(name, bins)));
  const others = found.filter(([name]) => !FOREMOST.includes(name));
  return [
    charts(FOREMOST.flatMap((wanted) => found.filter(([name]) => name === wanted))),
    others.length > 0 && h("details.more", h("summary", f.plural(others.length, "more attribute")), charts(others)),
  ];
}

async function failures(job) {
  const groups = await get(`jobs/${job.id}/failures`);
  if (!groups.length) return h(".card", empty("No failures", "A failed attempt would show here, with its log."));
  return groups.map((group, rank) =>
    h(
      "details.card.failure",
      { "data-key": group.kind + group.error, open: groups.length === 1 && rank === 0 },
      h(
        "summary",
        h("span.chip", { class: group.kind === "sample" ? "bad" : "warn" }, f.title(group.kind)),
        h("strong", group.error),
        h("span.muted", f.plural(group.attempts, "attempt")),
      ),
      h("p.muted", `Images ${group.indices.join(", ")} · latest: ${f.ago(group.last_at)}`),
      h("pre", { tabindex: 0 }, group.log || "The attempt left no log."),
    ),
  );
}

async function history(job) {
  const { items } = await getSome(`jobs/${job.id}/events`, 2000);
  const columns = { When: (event) => f.moment(event.at), State: (event) => chip(event.state), Event: (event) => event.message };
  return h(".card.history", parts.table("History", items, columns));
}

function spec(job) {
  return h(".card", h("p.muted", "Stored at ", h("code", job.location)), h("pre", { tabindex: 0 }, toYaml(job.spec)));
}
