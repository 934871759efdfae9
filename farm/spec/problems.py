"""Says what is wrong with a spec in plain words: one line a field, with the nearest right spelling."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from farm.spec.schema import Schema

MAX_PROBLEMS = 20

FieldPath = tuple[str | int, ...]

# The errors that the schema's own description of the field explains.
_OUT_OF_RANGE = frozenset(
    {"literal_error", "enum", "finite_number", "too_short", "too_long", "string_too_short", "string_too_long"}
    | {"greater_than", "greater_than_equal", "less_than", "less_than_equal"}
)


class Problem(NamedTuple):
    field: str
    message: str

    @classmethod
    def at(cls, path: FieldPath, message: str) -> Self:
        parts = (f"[{part}]" if isinstance(part, int) else f".{_printable(part)}" for part in path)
        return cls("".join(parts).removeprefix("."), message)

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class SpecError(ValueError):
    def __init__(self, problems: Sequence[Problem], source: str = "") -> None:
        self.problems = list(problems)
        super().__init__("\n".join(f"{source}: {one}" if source else str(one) for one in problems))


def explain(error: ValidationError, model: type[BaseModel], fields: dict[str, Any]) -> list[Problem]:
    found = _problems(error.errors(include_url=False), 0, (), fields, _schema_of(model))
    return list(dict.fromkeys(islice(found, MAX_PROBLEMS)))


@cache
def _schema_of(model: type[BaseModel]) -> Schema:
    return Schema.of(model)


def _problems(
    errors: list[ErrorDetails], depth: int, path: FieldPath, value: Any, root: Schema
) -> Iterator[Problem]:
    """Follows pydantic's locations, in which the names of fields and of union members alternate freely."""
    steps: dict[str | int, list[ErrorDetails]] = defaultdict(list)
    for error in errors:
        if len(error["loc"]) == depth:
            yield Problem.at(path, _message(error, path, value, root))
        else:
            steps[error["loc"][depth]].append(error)
    members = []
    for step, group in steps.items():
        if group[0]["loc"][depth + 1 :] == ("[key]",):
            reason = group[0].get("ctx", {}).get("error") or _unknown(str(step), "choice", path, root)
            yield Problem.at((*path, step), str(reason))
        elif _has(value, step):
            yield from _problems(group, depth + 1, (*path, step), value[step], root)
        elif group[0]["type"] == "missing" and len(group[0]["loc"]) == depth + 1:
            yield Problem.at((*path, step), f"is required: {root.at((*path, step)).words()}")
        else:
            members.append(group)
    if members:
        # The member that the user meant is of the right shape and has the least wrong with it.
        meant = min(members, key=lambda group: (all(_wrong_shape(e, depth + 1) for e in group), len(group)))
        yield from _problems(meant, depth + 1, path, value, root)


def _has(value: Any, step: str | int) -> bool:
    return step in value if isinstance(value, dict) else isinstance(value, list) and isinstance(step, int)


def _wrong_shape(error: ErrorDetails, depth: int) -> bool:
    is_choice = error["type"] in ("literal_error", "enum")
    mismatch = not isinstance(error["input"], str) if is_choice else error["type"].endswith("_type")
    return mismatch and len(error["loc"]) == depth


def _message(error: ErrorDetails, path: FieldPath, value: Any, root: Schema) -> str:
    kind, schema = error["type"], root.at(path)
    if kind == "extra_forbidden":
        return _unknown(str(path[-1]), "field", path[:-1], root)
    if kind in ("value_error", "assertion_error"):
        return str(error["ctx"]["error"])
    if kind == "string_pattern_mismatch" and not value.isprintable():
        return "must be one line of text, with no control characters"
    if not schema.forms or not (kind.endswith("_type") or kind in _OUT_OF_RANGE):
        return error["msg"][:1].lower() + error["msg"][1:]
    shown = "empty" if value is None else _clipped(json.dumps(value, ensure_ascii=False))
    guess = _nearest(value, schema.choices()) if isinstance(value, str) else None
    if guess:
        return f"{shown} is not a choice; did you mean `{guess}`?"
    return f"must be {schema.words()}; it is {shown}"


def _unknown(name: str, noun: str, parent: FieldPath, root: Schema) -> str:
    known = root.at(parent).keys()
    elsewhere = [path for path, _ in root.fields() if path.rpartition(".")[2] == name.lower()]
    if guess := _nearest(name, known) or "` or `".join(elsewhere[:3]):
        return f"is not a {noun}; did you mean `{guess}`?"
    return f"is not a {noun}; the {noun}s here are {', '.join(known)}" if known else f"is not a {noun}"


def _nearest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word.strip().lower()[:80], list(known), n=1, cutoff=0.7)), None)


def _printable(key: str) -> str:
    return _clipped(key if key.isprintable() and key == key.strip() and key else json.dumps(key))


def _clipped(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"
