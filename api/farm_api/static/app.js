// Signs in, shows the view that the address names, and keeps it fresh.

import { get, Refusal, session } from "./api.js";
import { h, patch } from "./dom.js";
import { button, chip, empty } from "./parts.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { newJobView } from "./views/new-job.js";
import { overviewView } from "./views/overview.js";
import { signInView } from "./views/sign-in.js";
import { usageView } from "./views/usage.js";

const REFRESH_MS = 2000;
const SECTIONS = { "": "Overview", jobs: "Jobs", usage: "Usage" };
const [bar, trouble, main] = ["bar", "trouble", "view"].map((id) => document.getElementById(id));

/** A view is `(root, app, ...arguments) => draw`. `draw` is called again and again with the farm's overview. */
let current = null;

function route() {
  const [section = "", id, tab] = location.hash.split("/").slice(1);
  const root = h("div.stack");
  main.replaceChildren(root);
  bar.hidden = !session.token;
  const view = { root, section, timer: null, again: false, busy: false };
  const app = {
    title: (text) => (document.title = `${text} · Facefarm`),
    refresh: () => refresh(view),
    restart: route,
  };
  current = view;
  if (!session.token) {
    trouble.hidden = true;
    signInView(root, app);
    return;
  }
  const views = { jobs: id ? jobView : jobsView, new: newJobView, usage: usageView };
  view.draw = (Object.hasOwn(views, section) ? views[section] : overviewView)(root, app, id, tab);
  refresh(view);
}

async function refresh(view) {
  if (view !== current || !view.draw) return;
  // One round at a time, so that a slow answer can't overwrite a newer one.
  view.again = view.busy;
  if (view.busy) return;
  clearTimeout(view.timer);
  view.busy = true;
  try {
    session.caller ??= await get("me");
    const overview = await get("overview");
    if (view === current) drawBar(view.section, overview);
    await view.draw(overview);
    trouble.hidden = true;
  } catch (error) {
    if (view === current) report(view, error);
  } finally {
    view.busy = false;
    if (!document.hidden) view.timer = setTimeout(() => refresh(view), view.again ? 0 : REFRESH_MS);
  }
}

function report(view, error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.status === 401) return signOut();
  if (error.status === 404 || error.status === 422) {
    view.draw = null;
    return patch(view.root, empty("Not found", error.message, h("a.button", { href: "#/jobs" }, "All jobs")));
  }
  trouble.textContent = `${error.message} What you see may be out of date. Trying again…`;
  trouble.hidden = false;
}

function signOut() {
  session.end();
  route();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("facefarm-theme", (dataset.theme = dark ? "light" : "dark"));
}

function drawBar(section, overview) {
  const links = Object.entries(SECTIONS).map(([path, label]) =>
    h("a", { href: `#/${path}`, "aria-current": path === section && "page" }, label),
  );
  const halfDisc = [h("circle", { cx: 8, cy: 8, r: 6.25 }), h("path", { d: "M8 2a6 6 0 0 1 0 12z" })];
  patch(
    bar,
    h("a.brand", { href: "#/" }, h("img", { src: "static/icon.svg", alt: "" }), "Facefarm"),
    h("nav", { "aria-label": "Sections" }, links),
    h("span.farm-state", { role: "status", "aria-label": "The farm's state" }, chip(overview.state)),
    h(
      "button.quiet.icon",
      { onclick: switchTheme, "aria-label": "Switch between light and dark" },
      h("svg", { viewBox: "0 0 16 16" }, halfDisc),
    ),
    button("Sign out", signOut, { class: "quiet", title: `${session.caller.name} (${session.caller.role})` }),
    session.maySubmit() && h("a.button.primary", { href: "#/new" }, "New job"),
  );
}

document.documentElement.dataset.theme = localStorage.getItem("facefarm-theme") ?? "";
document.addEventListener("visibilitychange", () => refresh(current));
window.addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
