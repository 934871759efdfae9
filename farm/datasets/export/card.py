"""The README that travels with an export. Its front matter is what Hugging Face reads."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from farm.datasets.export.stored import SplitWriter
from farm.datasets.manifest import Manifest


def dataset_card(manifest: Manifest, writer: type[SplitWriter], sizes: Mapping[str, int]) -> str:
    generator = manifest.generator
    gaps = manifest.count - manifest.samples
    sections = [
        _front_matter(writer, sizes),
        "# Synthetic faces",
        f"{manifest.samples:,} rendered faces of {manifest.width}×{manifest.height} pixels, with labels, "
        f"made by Facefarm {generator.release} (generator {generator.version})."
        + (f" {gaps:,} of the {manifest.count:,} samples asked for were not rendered." if gaps else ""),
        _table(("Split", "Samples"), ((split, f"{size:,}") for split, size in sizes.items())),
        "Every image is of one actor."
        if "axes" in manifest.spec
        else "No identity is in more than one split.",
        "## Reading it",
        writer.instructions,
        "## Conventions",
        _table(("Of", "Convention"), manifest.conventions.items()),
        "Class ids: " + ", ".join(f"{number} `{name}`" for number, name in manifest.classes.items()) + ".",
        "## Energy and cost",
        _usage(manifest.usage),
        "## Credits",
        _table(("Asset", "Source", "Licence"), (_credit(credit) for credit in manifest.credits)),
        "## Spec",
        "With the same release and assets, `farm render` draws the same scenes from this spec.",
        f"```json\n{json.dumps({'count': manifest.count, **manifest.spec}, indent=2)}\n```",
    ]
    return "\n\n".join(sections) + "\n"


def _front_matter(writer: type[SplitWriter], sizes: Mapping[str, int]) -> str:
    lines = [
        "pretty_name: Synthetic faces",
        "tags: [synthetic, faces, facefarm]",
        "task_categories: [keypoint-detection, image-segmentation]",
    ]
    if writer.shards:
        lines += ["configs:", "- config_name: default", "  data_files:"]
        lines += [f'  - {{split: {split}, path: "{writer.shards.format(split=split)}"}}' for split in sizes]
    return "\n".join(["---", *lines, "---"])


def _usage(usage: Mapping[str, Any]) -> str:
    figures = [(name, value) for name, value in usage.items() if not isinstance(value, dict)]
    if not figures:
        return "Not recorded."
    rows = ((f"`{name}`", f"{value:,.6g}" if isinstance(value, float) else value) for name, value in figures)
    return "Totals for the render, failed attempts and idle time included.\n\n" + _table(
        ("Figure", "Value"), rows
    )


def _credit(credit: Mapping[str, str]) -> list[str]:
    return [credit.get(key, "") for key in ("asset", "source", "licence")]


def _table(header: tuple[str, ...], rows: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> str:
        return " ".join(str(value).split()).replace("|", r"\|").replace("<", "&lt;")

    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in (header, ["---"] * len(header), *rows))
