// One sample, large, with its labels drawn over it.

import { get, save, send } from "../api.js";
import { h, patch } from "../dom.js";
import * as f from "../format.js";
import { button, facts, jobSize } from "../parts.js";

// Each layer's label and the end of its file's name, from the bottom of the stack to the top.
const LAYERS = {
  albedo: ["Albedo", "_albedo.exr"],
  depth: ["Depth", "_depth.exr"],
  normals: ["Normals", "_normals.exr"],
  uv: ["UV", "_uv.exr"],
  face_parts: ["Face parts", "_face_parts.png"],
  eye_parts: ["Eye parts", "_eye_parts.png"],
  segmentation: ["Mask", "_seg.png"],
  landmarks: ["Landmarks", "_ldmks.txt"],
};
// The iBUG contours, as ranges of points: jaw, brows and nose, then the eyes and lips, which close.
const LINES = [[0, 17], [17, 22], [22, 27], [27, 31], [31, 36]];
const LOOPS = [[36, 42], [42, 48], [48, 60], [60, 68]];

const shown = new Set();
let opacity = 60;
let classes = null;

export function openViewer(job, samples, first) {
  const dialog = document.getElementById("view").appendChild(h("dialog.viewer", { "aria-label": "Sample" }));
  let at = first;
  let details = {};

  async function show(position) {
    if (!samples[position]) return;
    at = position;
    details = {};
    draw();
    const stem = `v1/jobs/${job.id}/files/${stemOf(samples[at])}`;
    const loaded = await Promise.all([
      send(`${stem}.json`).then((response) => response.json()),
      send(`${stem}_ldmks.txt`).then((response) => response.text()),
      classes ?? get("classes"),
    ]).then(
      ([metadata, text, legend]) => {
        classes = legend;
        return { metadata, points: text.trim().split("\n").map((line) => line.split(" ").map(Number)) };
      },
      (error) => ({ error: error.message }),
    );
    if (at !== position) return;
    details = loaded;
    draw();
  }

  function draw() {
    const sample = samples[at];
    const layers = Object.keys(LAYERS).filter((name) => sample.files.some((file) => file.name.endsWith(LAYERS[name][1])));
    const toggle = (name) => {
      const onchange = (event) => {
        shown[event.target.checked ? "add" : "delete"](name);
        draw();
      };
      return h("label.pill", { "data-key": name }, h("input", { type: "checkbox", checked: shown.has(name), onchange }), LAYERS[name][0]);
    };
    const fade = (event) => {
      opacity = event.target.valueAsNumber;
      draw();
    };
    patch(
      dialog,
      stage(job, sample, layers.filter((name) => shown.has(name)), details.points),
      h(
        "aside",
        h(
          "header",
          h("h2", `Image ${sample.index}`),
          button("←", () => show(at - 1), { "aria-label": "Previous image", "aria-disabled": String(at === 0) }),
          button("→", () => show(at + 1), { "aria-label": "Next image", "aria-disabled": String(at === samples.length - 1) }),
          button("Close", () => dialog.close()),
        ),
        h(".pills", { role: "group", "aria-label": "Overlays" }, layers.toReversed().map(toggle)),
        !layers.includes("depth") && h("small", "No depth was asked for. ", h("code", `farm relabel --job ${job.id} --labels depth`), " adds it."),
        h("label.slider", "Opacity", h("input", { type: "range", min: 10, max: 100, value: opacity, oninput: fade })),
        shown.has("segmentation") && classes && legend(),
        details.error && h("p.error", details.error),
        details.metadata && describe(details.metadata, sample),
        h(".files", sample.files.map(({ name }) => button(name, () => save(`jobs/${job.id}/files/${name}`, name), { class: "link" }))),
      ),
    );
  }

  dialog.onclose = () => dialog.remove();
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close();
  };
  dialog.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && event.target.type !== "range") show(at + step);
  };
  show(first);
  dialog.showModal();
}

const stemOf = (sample) => String(sample.index).padStart(6, "0");

function stage(job, sample, layers, points) {
  const [width, height] = jobSize(job);
  const picture = (name) =>
    h("farm-image.layer", {
      "data-key": `${name} ${sample.index}`,
      path: `jobs/${job.id}/samples/${sample.index}/layers/${name}`,
      alt: `${LAYERS[name][0]} overlay`,
    });
  return h(
    ".stage",
    { style: `--opacity: ${opacity / 100}` },
    h("farm-image", { "data-key": sample.index, path: `jobs/${job.id}/files/${stemOf(sample)}.png`, alt: `Image ${sample.index}` }),
    layers.map((name) => (name === "landmarks" ? points && landmarks(points, width, height) : picture(name))),
  );
}

function landmarks(points, width, height) {
  const contour = (tag) => (range) => h(tag, { points: points.slice(...range).join(" ") });
  const dots = points.map(([cx, cy]) => h("circle", { cx, cy, r: Math.max(width, height) / 240 }));
  // Pixel centres are whole numbers, so the image begins half a pixel before 0.
  const frame = { viewBox: `-0.5 -0.5 ${width} ${height}`, role: "img", "aria-label": "Landmarks overlay" };
  return h("svg", frame, LINES.map(contour("polyline")), LOOPS.map(contour("polygon")), dots);
}

function legend() {
  const entry = ({ name, colour }) => h("li", h("i", { style: `background: ${colour}` }), f.words(name));
  return h("ul.legend", classes.filter(({ id }) => id > 0).map(entry));
}

function describe({ attributes = {}, head_pose: pose = {} }, sample) {
  const text = (value) => (typeof value === "number" ? f.figure(value) : f.words(value === true ? "yes" : String(value)));
  const present = Object.entries(attributes).filter(([, value]) => ![null, false, "none"].includes(value));
  const angles = ["yaw", "pitch", "roll"].filter((name) => name in pose).map((name) => [name, `${Math.round(pose[name])}°`]);
  const named = [...angles, ...present].map(([name, value]) => [f.title(name), text(value)]);
  return facts({ ...Object.fromEntries(named), Device: sample.device });
}
