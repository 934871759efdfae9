// The form for a new job, with its estimate and a preview beside it.

import { call, get, Refusal, send, session } from "../api.js";
import { h, patch } from "../dom.js";
import * as f from "../format.js";
import { button, card, empty, ended, facts, field, progress } from "../parts.js";
import { thumbnails } from "./gallery.js";
import { toYaml } from "./spec-text.js";

const PREVIEW_COUNT = 4;
const PLAIN = { name: "default", description: "The generator's own mix of people, poses and light.", fields: {} };

export function newJobView(root, app) {
  let drawSide = null;
  app.title("New job");
  return async () => {
    if (!session.maySubmit()) return patch(root, empty("Read only", "This token may not submit jobs."));
    if (!drawSide) {
      const [examples, openapi] = await Promise.all([get("examples"), send("openapi.json").then((answer) => answer.json())]);
      drawSide = build(root, app, [PLAIN, ...examples], openapi.components.schemas.JobSpec.properties);
    }
    await drawSide();
  };
}

function build(root, app, presets, schema) {
  const side = h("aside.stack");
  const inputs = h("div.stack", controls(presets, schema));
  const form = h("form.new-job", { onsubmit: submit }, inputs, side);
  root.append(h(".heading", h("h1", "New job")), form);
  fill(form, { count: 100 }, schema);

  // One key for one spec, so that a double click or a lost answer can't start a second job.
  let key = newKey();
  let [forecast, preview, probe, problem, stale, typing] = [{}, null, null, "", true, null];

  form.oninput = ({ target }) => {
    if (target.name === "preset") {
      const { count, name } = form.elements;
      const { fields } = presets[target.value];
      fill(form, { count: fields.design ? null : count.valueAsNumber || 100, name: name.value, ...fields }, schema);
    }
    // A design has a count of its own, and one that is given downsamples it.
    form.elements.count.required = !/^design\s*:/m.test(form.elements.more.value);
    [key, stale, problem] = [newKey(), true, ""];
    clearTimeout(typing);
    typing = setTimeout(app.refresh, 400);
  };

  async function attempt(work) {
    try {
      await work();
      problem = "";
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problem = error.message;
    }
  }

  async function submit(event) {
    event.preventDefault();
    await attempt(async () => {
      const job = await call("POST", "jobs", await read(form), { "Idempotency-Key": key });
      location.hash = `#/jobs/${job.id}`;
    });
    app.refresh();
  }

  async function startPreview() {
    if (!form.reportValidity()) return;
    await attempt(async () => {
      const spec = await read(form);
      const small = { count: Math.min(PREVIEW_COUNT, spec.count ?? Infinity), downsample: undefined, name: `Preview ${spec.name ?? ""}`.trim().slice(0, 200) };
      preview = await call("POST", "jobs", { ...spec, ...small }, { "Idempotency-Key": `preview-${key}` });
      // With the same seed, the preview's faces are the job's first.
      form.elements.seed.value = preview.spec.seed;
    });
    app.refresh();
  }

  async function startProbe() {
    if (!form.reportValidity()) return;
    await attempt(async () => (probe = (await call("POST", "estimate", await read(form))).probe));
    app.refresh();
  }

  return async () => {
    let samples = [];
    if (probe && !ended(probe)) [probe, stale] = [await get(`jobs/${probe.id}`), true];
    if (preview) {
      stale ||= !ended(preview);
      preview = await get(`jobs/${preview.id}`);
      samples = (await get(`jobs/${preview.id}/samples`)).items;
    }
    if (stale) {
      [stale, forecast] = [false, {}];
      if (form.checkValidity()) await attempt(async () => (forecast = await call("POST", "estimate?probe=false", await read(form))));
    }
    const [busy, probing] = [preview, probe].map((job) => job && !ended(job));
    patch(
      side,
      card(
        "Estimate",
        !forecast.estimate && !probing && button("Run a probe", startProbe),
        estimate(forecast.estimate),
        probing && progress(probe),
        probe?.error && h("p.error", probe.error),
      ),
      card(
        "Preview",
        button(`Render ${PREVIEW_COUNT}`, () => busy || startPreview(), { "aria-disabled": String(Boolean(busy)) }),
        preview ? thumbnails(preview, samples) : h("p.muted", "See the job's first faces before you commit to the rest."),
        busy && progress(preview),
        preview && h("small", preview.error ?? preview.waiting?.detail ?? ""),
      ),
      problem && h(".notice.bad", { role: "alert" }, problem),
      h("button.primary.large", "Start job"),
    );
  };
}

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function estimate(found) {
  if (!found) return h("p.muted", "The farm has timed no image like this yet. A probe renders a few, and is billed.");
  const { usage } = found;
  return [
    facts({
      Time: f.duration(found.seconds),
      Cost: f.joined(f.money(usage.cost, found.currency)),
      Energy: f.joined(f.energy(usage.kwh)),
      "CO₂": f.joined(f.carbon(usage.co2_kg)),
      Storage: f.joined(f.bytes(usage.bytes)),
    }),
    h("small", `On ${f.plural(found.workers, "worker")}, from ${f.plural(found.based_on, "timed image")}.`),
  ];
}

function controls(presets, schema) {
  const number = (name, attributes) =>
    h("input", { name, type: "number", min: schema[name]?.minimum ?? 0, max: schema[name]?.maximum, ...attributes });
  const select = (name) => h("select", { name }, schema[name].enum.map((value) => h("option", { value }, f.title(value))));
  const limit = (name) => number(name, { step: "any", placeholder: "No limit" });
  const preset = ({ name, description }, at) =>
    h("label.preset", h("input", { type: "radio", name: "preset", value: at, checked: at === 0 }), h("strong", f.title(name.replaceAll("-", " "))), h("small", description));
  const label = (value) => h("label.pill", h("input", { type: "checkbox", name: "labels", value }), f.title(value));
  return [
    card("Start from", null, h(".presets", { role: "radiogroup", "aria-label": "Presets" }, presets.map(preset))),
    card(
      "Dataset",
      null,
      h(
        ".fields",
        field("Name", h("input", { name: "name", maxlength: schema.name.maxLength, placeholder: "Optional", autocomplete: "off" })),
        field("Images", number("count", { required: true })),
        field("Seed", number("seed", { max: Number.MAX_SAFE_INTEGER, placeholder: "Drawn for you" })),
        field("Size", h("input", { name: "size", required: true, pattern: "\\s*\\d{2,}\\s*([xX×]\\s*\\d{2,}\\s*)?", title: "512, or 640x480" })),
        field("Quality", select("quality")),
        field("Device", select("device")),
      ),
      h("fieldset", h("legend", "Labels, besides the mask, the landmarks and the JSON"), h(".pills", schema.labels.items.enum.map(label))),
    ),
    card(
      "Budget",
      h("small", "The job pauses at the first limit that it reaches."),
      h(".fields", field("Money", limit("cost")), field("Energy (kWh)", limit("kwh")), field("CO₂ (kg)", limit("co2_kg"))),
    ),
    card(
      "Scene",
      h("small", "Any other field of the spec, in YAML."),
      h("textarea", { name: "more", rows: 9, spellcheck: "false", "aria-label": "Other fields, in YAML", placeholder: "pose:\n  yaw: [-60, 60]\nidentity:\n  age: {mean: 35, sd: 10}" }),
    ),
  ];
}

function fill(form, { name, count, seed, size, quality, device, labels = [], budget = {}, ...more }, schema) {
  const values = { name, count, seed, size: size && [size].flat().join("x"), quality, device, more: toYaml(more) };
  for (const [key, value] of Object.entries({ ...values, ...budget })) {
    form.elements[key].value = value ?? schema[key]?.default ?? "";
  }
  for (const box of form.elements.labels) box.checked = labels.includes(box.value);
}

async function read(form) {
  const data = new FormData(form);
  const numbers = (...names) => Object.fromEntries(names.filter((name) => data.get(name)).map((name) => [name, Number(data.get(name))]));
  const sides = data.get("size").split(/[x×]/i).map(Number);
  const spec = {
    ...numbers("count", "seed"),
    name: data.get("name"),
    size: sides.length === 1 ? sides[0] : sides,
    quality: data.get("quality"),
    device: data.get("device"),
    labels: data.getAll("labels"),
    budget: numbers("cost", "kwh", "co2_kg"),
  };
  const text = { method: "POST", body: data.get("more"), headers: { "Content-Type": "application/yaml" } };
  const more = await (await send("v1/check", text)).json();
  const twice = Object.keys(more).filter((name) => name in spec || name === "seed");
  if (twice.length) throw new Refusal(422, `Set ${twice.join(", ")} in the form, not in the YAML.`);
  return { ...spec, ...more };
}
