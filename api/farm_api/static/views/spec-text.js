// A spec's fields as YAML for people to read and edit. A JSON value is YAML too, so this stays small.

const isTable = (value) => value?.constructor === Object && Object.keys(value).length > 0;
const isWord = (text) => /^[a-z_]\w*$/i.test(text) && !/^(true|false|null)$/i.test(text);

function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (isTable(value)) return `{${Object.entries(value).map((pair) => pair.map(inline).join(": ")).join(", ")}}`;
  return typeof value === "string" && isWord(value) ? value : JSON.stringify(value);
}

export function toYaml(fields, indent = "") {
  const line = ([name, value]) =>
    isTable(value) && (!indent || inline(value).length > 60)
      ? `${indent}${inline(name)}:\n${toYaml(value, `${indent}  `)}`
      : `${indent}${inline(name)}: ${inline(value)}\n`;
  return Object.entries(fields).map(line).join("");
}
