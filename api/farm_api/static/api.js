// Talks to REST. The token goes in a header, never a cookie, so another site can't act with it.

import { h } from "./dom.js";

const KEY = "facefarm-token";

export const session = {
  caller: null,
  token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  keep(remember) {
    (remember ? localStorage : sessionStorage).setItem(KEY, this.token);
  },
  end() {
    this.token = this.caller = null;
    sessionStorage.removeItem(KEY);
    localStorage.removeItem(KEY);
  },
  maySubmit() {
    return this.caller.role !== "read";
  },
  mayChange(job) {
    return this.caller.role === "admin" || (this.maySubmit() && job.owner === this.caller.name);
  },
};

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function send(path, options = {}) {
  const headers = { Authorization: `Bearer ${session.token}`, ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Refusal(0, "The farm does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return (await send(`v1/${path}?${new URLSearchParams(given)}`)).json();
}

export async function call(method, path, body, headers = {}) {
  const options = { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } };
  return (await send(`v1/${path}`, options)).json();
}

/** The first `most` items of a paged list, and whether there are more. */
export async function getSome(path, most, query = {}) {
  const items = [];
  let after = null;
  do {
    const page = await get(path, { ...query, after, limit: Math.min(1000, most - items.length) });
    items.push(...page.items);
    after = page.next;
  } while (after && items.length < most);
  return { items, more: Boolean(after) };
}

export async function save(path, name) {
  const url = URL.createObjectURL(await (await send(`v1/${path}`)).blob());
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** By a form, so that the browser writes the archive to disk as it comes and never holds it in memory. */
export function saveArchive(jobId) {
  const token = h("input", { type: "hidden", name: "access_token", value: session.token });
  const form = document.body.appendChild(h("form", { method: "post", action: `v1/jobs/${jobId}/archive` }, token));
  form.submit();
  form.remove();
}

/** `<farm-image path alt>`: an image that is fetched with the token. */
class FarmImage extends HTMLElement {
  static observedAttributes = ["path"];
  #path = null;

  connectedCallback() {
    this.#load();
  }

  attributeChangedCallback() {
    if (this.isConnected) this.#load();
  }

  async #load() {
    const path = this.getAttribute("path");
    if (path === this.#path) return;
    this.#path = path;
    let content;
    try {
      content = h("img", { alt: this.getAttribute("alt") ?? "" });
      content.src = URL.createObjectURL(await (await send(`v1/${path}`)).blob());
      await content.decode().finally(() => URL.revokeObjectURL(content.src));
    } catch (error) {
      content = h("span.broken", { title: error.message }, "Unreadable");
    }
    if (path === this.#path) this.replaceChildren(content);
  }
}
customElements.define("farm-image", FarmImage);
