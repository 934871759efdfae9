"""The example specs, which are also the presets of the status page's form."""

from functools import cache
from pathlib import Path

from farm.spec.loading import read_spec_file
from farm_api.messages import Example

_PACKAGE = Path(__file__).parent


@cache
def all_examples() -> list[Example]:
    in_wheel, in_checkout = _PACKAGE / "examples", _PACKAGE.parents[1] / "examples"
    paths = (in_wheel if in_wheel.is_dir() else in_checkout).glob("*.yaml")
    return [_read(path) for path in sorted(paths, key=lambda path: (path.stem.startswith("ablation"), path))]


def _read(path: Path) -> Example:
    text = path.read_text(encoding="utf-8")
    description = text.partition("\n")[0].lstrip("# ") if text.startswith("#") else ""
    return Example(name=path.stem, description=description, text=text, fields=read_spec_file(path))
