"""Reads a JSON Schema, so that error messages and the reference describe a field in the same words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel

Node = dict[str, Any]


@dataclass(frozen=True)
class Schema:
    """The forms that one value may take, with references and unions resolved."""

    forms: tuple[Node, ...]
    definitions: dict[str, Node]

    @classmethod
    def of(cls, model: type[BaseModel]) -> Self:
        root = model.model_json_schema()
        return cls((), root.get("$defs", {}))._resolve(root)

    def at(self, path: tuple[str | int, ...]) -> Self:
        if not path:
            return self
        return self._resolve(*(_child(form, path[0]) for form in self.forms)).at(path[1:])

    def choices(self) -> list[str]:
        return [choice for form in self.forms for choice in _choices(form) if isinstance(choice, str)]

    def keys(self) -> list[str]:
        named = [name for form in self.forms for name in form.get("properties", {})]
        return named + self._resolve(*(form.get("propertyNames") for form in self.forms)).choices()

    def fields(self) -> Iterator[tuple[str, Node]]:
        """Every field below this one by its dotted path, a section before its own fields."""
        for name, node in self.section().get("properties", {}).items():
            yield name, node
            yield from ((f"{name}.{path}", below) for path, below in self._resolve(node).fields())

    def section(self) -> Node:
        """The table of fields that this value is, or nothing if it has other forms."""
        forms = [form for form in self.forms if form.get("type") != "null"]
        return forms[0] if len(forms) == 1 and "properties" in forms[0] else {}

    def words(self) -> str:
        forms = [form for form in self.forms if form.get("type") != "null"]
        choices = self.choices()
        return ", or ".join(dict.fromkeys(self._words(form, choices) for form in forms)) or "any value"

    def _words(self, form: Node, named_already: list[str]) -> str:
        def inner(node: Node | None) -> str:
            schema = self._resolve(node)
            return "one of those" if named_already and schema.choices() == named_already else schema.words()

        if choices := [str(choice) for choice in _choices(form)]:
            return f"one of {', '.join(choices)}" if len(choices) > 1 else choices[0]
        match form.get("type"):
            case "integer":
                return "a whole number" + _bounds(form)
            case "number":
                return "a number" + _bounds(form)
            case "boolean":
                return "true or false"
            case "string":
                return "text" + _length(form.get("minLength"), form.get("maxLength"), " characters")
            case "array":
                length = _length(form.get("minItems"), form.get("maxItems"), " items")
                return f"a list{length} (each {inner(_child(form, 0))})"
            case "object" if "properties" in form:
                return "a table {" + ", ".join(form["properties"]) + "}"
            case "object":
                key = inner(form["propertyNames"]) if "propertyNames" in form else "a name"
                return f"a table from {key} to {inner(_child(form, ''))}"
        return "any value"

    def _resolve(self, *nodes: Node | None) -> Self:
        return type(self)(tuple(form for node in nodes for form in self._forms(node)), self.definitions)

    def _forms(self, node: Node | None) -> Iterator[Node]:
        if not isinstance(node, dict):
            return
        if "$ref" in node:
            yield from self._forms(self.definitions[node["$ref"].rpartition("/")[2]])
        elif members := node.get("anyOf") or node.get("oneOf"):
            for member in members:
                yield from self._forms(member)
        else:
            yield node


def _child(form: Node, step: str | int) -> Node | None:
    if isinstance(step, int):
        fixed: list[Node] = form.get("prefixItems", [])
        return fixed[step] if step < len(fixed) else form.get("items")
    patterned = next(iter(form.get("patternProperties", {}).values()), None)
    child: Node | None = form.get("properties", {}).get(step, patterned or form.get("additionalProperties"))
    return child


def _choices(form: Node) -> list[Any]:
    return [form["const"]] if "const" in form else list(form.get("enum", []))


def _bounds(form: Node) -> str:
    def shown(key: str) -> str:
        return f"{int(form[key]):,}" if form[key] == int(form[key]) else f"{form[key]:g}"

    if "minimum" in form and "maximum" in form:
        return f" from {shown('minimum')} to {shown('maximum')}"
    phrases = {
        "minimum": "of at least",
        "exclusiveMinimum": "above",
        "maximum": "up to",
        "exclusiveMaximum": "below",
    }
    return " and".join(f" {phrase} {shown(key)}" for key, phrase in phrases.items() if key in form)


def _length(least: int | None, most: int | None, unit: str) -> str:
    if least and most:
        return f" of {least}{unit}" if least == most else f" of {least} to {most:,}{unit}"
    if most:
        return f" of up to {most:,}{unit}"
    return f" of {least} or more{unit}" if least else ""
