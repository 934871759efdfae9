"""Writes docs/reference/ from the code. Run it after changing a spec, a command, a setting or a route."""

import json
from collections.abc import Iterable, Iterator
from inspect import cleandoc
from pathlib import Path
from typing import Any

import typer
from farm_api.cli import app
from farm_api.cli.exits import MEANINGS
from farm_api.rest.app import ROUTERS
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from farm.settings import Settings
from farm.spec.job import JobSpec
from farm.spec.loading import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from farm.spec.schema import Node, Schema

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
NOTICE = "<!-- Written by `python tools/write_references.py`. Change the code, then run that. -->"

SPEC_INTRO = f"""\
A spec is a JSON, YAML or TOML file, or the body of `POST /v1/jobs`. Every field has a default except `count`,
which a design or a sequence works out for itself.
`farm check SPEC` prints a spec with its defaults filled in. A spec may have {MAX_BYTES // 1024} KiB,
{MAX_VALUES:,} values and {MAX_DEPTH} levels of nesting.

Most fields of a scene are drawn anew for each image:

| Kind | Fixed | Even | Weighted |
|---|---|---|---|
| number | `30` | `[20, 40]` | `{{mean: 30, sd: 5}}`, with `min` and `max` if wanted |
| choice | `a` | `[a, b]` | `{{a: 3, b: 1}}` |"""


def table(headings: list[str], rows: Iterable[Iterable[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|" + "---|" * len(headings), *map(line, rows)])


def leaves(model: type[BaseModel]) -> Iterator[tuple[str, Node, Schema, str]]:
    """Each field's path, schema and default. A default comes from the outermost section that sets one."""
    root = Schema.of(model)
    defaults = {
        name: to_jsonable_python(field.get_default(call_default_factory=True))
        for name, field in model.model_fields.items()
        if not field.is_required()
    }
    for path, node in root.fields():
        value: Any = defaults
        for step in path.split("."):
            value = value.get(step, ...) if isinstance(value, dict) else ...
        value = node.get("default", ...) if value is ... else value
        yield path, node, root.at(tuple(path.split("."))), shown(value)


def shown(value: Any) -> str:
    def tidy(item: Any) -> str:
        if isinstance(item, dict):
            return (
                "{" + ", ".join(f"{key}: {tidy(one)}" for key, one in item.items() if one is not None) + "}"
            )
        if isinstance(item, list):
            return "[" + ", ".join(map(tidy, item)) + "]"
        return (
            f"{item:g}"
            if isinstance(item, float)
            else item
            if isinstance(item, str) and item
            else json.dumps(item)
        )

    return "required" if value is ... else "" if value is None else f"`{tidy(value)}`"


def takes(node: Node, schema: Schema) -> str:
    if any("sd" in form.get("properties", {}) for form in schema.forms) and len(schema.forms) <= 4:
        return "number" + (" from {:g} to {:g}".format(*node["x-limits"]) if "x-limits" in node else "")
    if schema.choices() and any("propertyNames" in form for form in schema.forms):
        return "choice of " + ", ".join(f"`{choice}`" for choice in schema.choices())
    return schema.words()


def spec_page() -> Iterator[str]:
    yield from ("# Spec", SPEC_INTRO)
    sections: dict[str, list[list[str]]] = {"": []}
    about = {}
    for path, node, schema, default in leaves(JobSpec):
        if section := schema.section():
            about[path] = node.get("description") or section.get("description", "")
        else:
            row = [f"`{path}`", takes(node, schema), default, node.get("description", "")]
            sections.setdefault(path.partition(".")[0] if "." in path else "", []).append(row)
    for name, rows in sections.items():
        yield f"## {name}" if name else "## The job and its dataset"
        yield about.get(name, "")
        yield table(["Field", "Takes", "Default", "Meaning"], rows)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield "Settings are environment variables. S3 also takes boto3's own, such as `AWS_ENDPOINT_URL`."
    rows = (
        [
            f"`FARM_{path.replace('.', '__').upper()}`",
            "" if schema.section() else default,
            node.get("description", ""),
        ]
        for path, node, schema, default in leaves(Settings)
    )
    yield table(["Variable", "Default", "Meaning"], rows)


def commands_page() -> Iterator[str]:
    root: Any = typer.main.get_command(app)
    yield from ("# Commands", root.help)
    yield "`farm --install-completion` sets up completion for your shell."
    yield table(["Exit code", "Meaning"], ([str(code.value), text] for code, text in MEANINGS.items()))
    yield from described(root, "farm")


def described(group: Any, prefix: str) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from described(command, f"{prefix} {name}")
            continue
        yield f"## {prefix} {name}"
        yield cleandoc(command.help or "")
        context = typer.Context(command)
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        if rows := [[f"`{usage.replace(' <bool>', '')}`", text] for usage, text in records]:
            yield table(["Argument", "Meaning"], rows)


def routes_page() -> Iterator[str]:
    yield "# REST routes"
    yield "[The API](../api.md) has their common rules, and `GET /openapi.json` every parameter and body."
    for router in ROUTERS:
        routes: list[Any] = [route for route in router.routes if getattr(route, "include_in_schema", False)]
        yield f"## {str(router.tags[0]).title()}"
        yield table(
            ["Route", "Does"], ([f"`{min(one.methods)} {one.path}`", one.description] for one in routes)
        )


def references() -> dict[Path, str]:
    pages = {"spec": spec_page, "settings": settings_page, "commands": commands_page, "routes": routes_page}
    return {
        FOLDER / f"{name}.md": "\n\n".join(filter(None, [NOTICE, *page()])) + "\n"
        for name, page in pages.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for path, text in references().items():
        path.write_text(text, encoding="utf-8")
