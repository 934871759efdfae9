"""Parquet shards that Hugging Face `datasets` loads, with pictures as its `Image` feature."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from farm.datasets.export.stored import SplitWriter, StoredSample
from farm.datasets.layout import stem
from farm.datasets.reader import batchable_metadata

_PICTURE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_VECTOR = pa.list_(pa.float64())
_DECODED = {
    "index": pa.int64(),
    "subject": pa.int64(),
    "landmarks": pa.list_(_VECTOR),
    "landmarks_3d": pa.list_(_VECTOR),
    "landmarks_visible": pa.list_(pa.bool_()),
    "camera_matrix": pa.list_(_VECTOR),
    "box": _VECTOR,
    "head_pose": _VECTOR,
    "metadata": pa.string(),
}
# Readers load a whole row group at a time, and so does this writer.
_GROUP_ROWS = 100
_GROUP_BYTES = 32 << 20


class ParquetWriter(SplitWriter):
    shards = "data/{split}-*.parquet"
    instructions = """\
Parquet, a row a sample. PNG files are `Image` columns, and other label files are their bytes.
`head_pose` is yaw, pitch and roll, and `metadata` is the sample's whole JSON as text.

```python
import os, datasets

sample = datasets.load_dataset(os.getcwd(), split="train")[0]
image, mask, landmarks = sample["image"], sample["segmentation"], sample["landmarks"]
```"""

    def open(self) -> None:
        suffixes = {kind: suffix for kind, suffix in self.manifest.files.items() if kind not in _DECODED}
        self._pictures = [kind for kind, suffix in suffixes.items() if suffix.endswith(".png")]
        columns = {kind: _PICTURE if kind in self._pictures else pa.binary() for kind in suffixes}
        features = {kind: {"_type": "Image"} for kind in self._pictures}
        self._schema = pa.schema(
            columns | _DECODED, {"huggingface": json.dumps({"info": {"features": features}})}
        )
        self._shard: pq.ParquetWriter | None = None
        self._rows: list[dict[str, Any]] = []
        self._buffered = self._written = 0
        (self.folder / "data").mkdir(exist_ok=True)

    def add(self, sample: StoredSample) -> None:
        number, place = divmod(self._written, self.shard_size)
        if place == 0:
            self.close()
            path = self.folder / "data" / f"{self.split}-{number:06d}.parquet"
            self._shard = pq.ParquetWriter(path, self._schema, use_dictionary=False)
        self._rows.append(self._row(sample))
        self._written += 1
        self._buffered += sum(map(len, sample.files.values()))
        if len(self._rows) >= _GROUP_ROWS or self._buffered >= _GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        if self._shard:
            self._flush()
            self._shard.close()

    def _row(self, sample: StoredSample) -> dict[str, Any]:
        arrays = batchable_metadata(sample.metadata) | {"landmarks": sample.decode("landmarks")}
        row: dict[str, Any] = {**sample.files, "index": sample.index}
        row |= {name: np.asarray(values).tolist() for name, values in arrays.items()}
        for kind in self._pictures:
            row[kind] = {"bytes": row[kind], "path": stem(sample.index) + self.manifest.files[kind]}
        return row

    def _flush(self) -> None:
        if self._shard and self._rows:
            self._shard.write_table(pa.Table.from_pylist(self._rows, self._schema))
        self._rows, self._buffered = [], 0
