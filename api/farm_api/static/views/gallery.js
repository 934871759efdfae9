// One page of a job's images at a time, found by index, so that a million cost no more than a hundred.

import { get } from "../api.js";
import { h } from "../dom.js";
import * as f from "../format.js";
import { button, empty, ended, jobSize } from "../parts.js";
import { openViewer } from "./viewer.js";

const PAGE = 48;

export function gallery(app) {
  let start = 0;
  return async (job) => {
    if (job.state.startsWith("delet")) return h(".card", empty("Deleted", "The files are gone. The usage stays on the books."));
    const dataset = job.dataset_id === job.id ? job : await get(`jobs/${job.dataset_id}`);
    const { total } = dataset.counts;
    const first = start;
    const last = Math.min(first + PAGE, total) - 1;
    const page = await get(`jobs/${dataset.id}/samples`, { after: first ? first - 1 : null, limit: PAGE });
    const samples = page.items.filter((sample) => sample.index <= last);
    const go = (index) => {
      start = Math.floor(Math.max(0, Math.min(index, total - 1)) / PAGE) * PAGE;
      app.refresh();
    };
    const jump = (event) => {
      event.preventDefault();
      go(event.target.elements.index.valueAsNumber);
    };
    const later = ended(dataset) ? "None of these was rendered." : "They appear here as they land.";
    return [
      samples.length ? thumbnails(dataset, samples) : h(".card", empty("No images here", later)),
      total > PAGE &&
        h(
          "form.pager",
          { onsubmit: jump },
          h("span.muted", `${f.whole(first)} to ${f.whole(last)}`),
          button("Previous", () => go(first - PAGE), { disabled: first === 0 }),
          button("Next", () => go(first + PAGE), { disabled: last === total - 1 }),
          button("Newest", () => go(dataset.counts.done + dataset.counts.failed - 1)),
          h("input", { name: "index", type: "number", min: 0, max: total - 1, required: true, placeholder: "Go to…", "aria-label": "Go to image" }),
        ),
    ];
  };
}

export function thumbnails(job, samples) {
  const tiles = samples.map(({ index }, at) =>
    h(
      "button",
      { type: "button", "data-key": `${job.id} ${index}`, "aria-label": `Open image ${index}`, onclick: () => openViewer(job, samples, at) },
      h("farm-image", { path: `jobs/${job.id}/samples/${index}/thumbnail` }),
      h("span", String(index)),
    ),
  );
  return h(".gallery", { style: `--shape: ${jobSize(job).join(" / ")}` }, tiles);
}
