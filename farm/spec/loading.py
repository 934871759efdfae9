"""From a JSON, YAML or TOML file, as a person saved it, to a checked model."""

import json
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import date, time
from itertools import count
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from farm.spec.problems import FieldPath, Problem, SpecError, explain

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_VALUES = 20_000

Format = Literal["json", "yaml", "toml"]

_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"
_TOO_MANY = f"it holds more than {MAX_VALUES:,} values"


def load_spec[M: BaseModel](path: Path, model: type[M]) -> M:
    return validate(model, read_spec_file(path))


def read_spec_file(path: Path) -> dict[str, Any]:
    """The file's fields, not yet checked. Any name but `*.json` and `*.toml` is read as YAML."""
    formats: dict[str, Format] = {".json": "json", ".toml": "toml"}
    try:
        with path.open("rb") as file:
            return parse_spec(file.read(MAX_BYTES + 1), formats.get(path.suffix.lower(), "yaml"))
    except OSError as error:
        raise SpecError([Problem("", error.strerror or str(error))], source=str(path)) from None
    except SpecError as error:
        raise SpecError(error.problems, source=str(path)) from None


def parse_spec(data: bytes, format: Format) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise _refusal(f"it is larger than the limit of {MAX_BYTES // 1024} KiB")
    try:
        text = data.decode(json.detect_encoding(data))
        fields = _PARSERS[format](text)
    except SpecError:
        raise
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise _refusal(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    except (RecursionError, MaxDepthExceededError):
        raise _refusal(_TOO_DEEP) from None
    except MarkedYAMLError as error:
        raise _refusal(_yaml_complaint(error) + _pasting_hint(text)) from None
    except (ValueError, TypeError, LookupError, AssertionError, YAMLError) as error:  # ruamel leaks these
        complaint = str(error).partition("\n")[0]
        raise _refusal(f"it is not valid {format.upper()}: {complaint}{_pasting_hint(text)}") from None
    if not isinstance(fields, dict):
        raise _refusal("it must hold named fields, such as `count`, at its top level")
    return _plain_fields(fields)


def validate[M: BaseModel](model: type[M], fields: Mapping[str, Any]) -> M:
    plain = _plain_fields(fields)
    try:
        # By way of JSON, because a strict model takes a list for a tuple only there.
        return model.model_validate_json(json.dumps(plain))
    except ValidationError as error:
        raise SpecError(explain(error, model, plain)) from None


def parse_value(text: str) -> Any:
    """One value as typed on a command line: `8`, `[20, 40]`, `{mean: 0, sd: 15}`, `draft`."""
    return parse_spec(f"value: {text}".encode(errors="surrogateescape"), "yaml").get("value")


def _refusal(message: str, path: FieldPath = ()) -> SpecError:
    return SpecError([Problem.at(path, message)])


def _parse_json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                raise _refusal("is given twice; keep one", (key,))
        return dict(pairs)

    return json.loads(text, object_pairs_hook=unique)


class _DatesAsText(SafeConstructor):
    """`name: 2027-01-03` is a name."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _parse_yaml(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesAsText
    yaml.max_depth = MAX_DEPTH + 1
    root = yaml.compose(text)
    # Aliases let a few lines stand for billions of values, so count before building anything.
    waiting: list[Node] = [root] if root else []
    for _ in range(2 * MAX_VALUES):
        if not waiting:
            fields = root and yaml.constructor.construct_document(root)
            return {} if fields is None else fields
        node = waiting.pop()
        if isinstance(node, SequenceNode):
            waiting += node.value
        elif isinstance(node, MappingNode):
            waiting += [part for pair in node.value for part in pair]
        if len(waiting) > 2 * MAX_VALUES:
            break
    raise _refusal(_TOO_MANY)


def _yaml_complaint(error: MarkedYAMLError) -> str:
    where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
    if isinstance(error, DuplicateKeyError):
        return f"{where}{error.problem.partition(' with value')[0]}; keep one"
    if "'\\t'" in str(error.problem):
        return f"{where}YAML is indented with spaces, not tabs"
    return f"{where}not valid YAML: {' '.join(filter(None, [error.context, error.problem]))}"


def _pasting_hint(text: str) -> str:
    """What a web page or a word processor leaves in pasted text is hard to see in an editor."""
    suspects = {"\xa0": "a no-break space", "\u201c": "a curly quote", "```": "a Markdown fence"}
    for number, line in enumerate(text.split("\n"), start=1):
        for suspect, name in suspects.items():
            if suspect in line:
                return f". Line {number} has {name}"
    return ""


_PARSERS: dict[Format, Callable[[str], Any]] = {
    "json": _parse_json,
    "yaml": _parse_yaml,
    "toml": tomllib.loads,
}


def _plain_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = _plain(fields, (), count(1))
    return plain


def _plain(value: Any, path: FieldPath, seen: Iterator[int]) -> Any:
    """`value` as JSON values that every database and file can hold."""
    if next(seen) > MAX_VALUES:
        raise _refusal(_TOO_MANY)
    if len(path) > MAX_DEPTH:
        raise _refusal(_TOO_DEEP)
    match value:
        case Mapping():
            return {_text(str(key), path): _plain(v, (*path, str(key)), seen) for key, v in value.items()}
        case list() | tuple():
            return [_plain(item, (*path, at), seen) for at, item in enumerate(value)]
        case str():
            return _text(value, path)
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)  # `count: 1e5`
        case int() if value.bit_length() > 128:
            raise _refusal("is too large a number", path)
        case int() | float() | None:
            return value
        case date() | time():
            return value.isoformat()
    raise _refusal("must be a number, text, true, false, a list or a table", path)


def _text(text: str, path: FieldPath) -> str:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise _refusal("holds a character that is not text", path)
    return text
