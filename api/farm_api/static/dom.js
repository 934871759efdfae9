// Builds elements from values. Text only ever becomes a text node, so it can't become markup.

const SVG = new Set(["svg", "g", "circle", "path", "polyline", "polygon"]);
const present = (value) => value !== null && value !== undefined && value !== false;

/** `h("a.button", {href}, "Text")`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!present(value)) continue;
    if (name.startsWith("on")) node[name] = value;
    else set(node, name, value === true ? "" : value);
  }
  if (classes.length) node.classList.add(...classes);
  node.append(...rest.flat(Infinity).filter(present));
  return node;
}

function set(node, name, value) {
  // The page's content security policy allows styles from script, but not as an attribute.
  if (name === "style") node.style.cssText = value;
  else node.setAttribute(name, value);
}

/** Makes `parent` hold these children, touching only what differs, so that focus and selection survive. */
export function patch(parent, ...children) {
  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const spare = Map.groupBy([...parent.childNodes], keyOf);
  const wanted = [...h("div", children).childNodes].map((fresh) => {
    const old = spare.get(keyOf(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  wanted.forEach((node, at) => {
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) set(old, name, value);
  }
  for (const handler of ["onclick", "onchange", "oninput", "onsubmit"]) old[handler] = fresh[handler];
  if (old.localName !== "farm-image") patch(old, ...fresh.childNodes);
  return old;
}
