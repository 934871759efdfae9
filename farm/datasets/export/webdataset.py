"""Tar shards in which the files of one sample lie together and share a key."""

import io
import tarfile

from farm.datasets.export.stored import SplitWriter, StoredSample
from farm.datasets.layout import stem


class WebDatasetWriter(SplitWriter):
    shards = "{split}-*.tar"
    instructions = """\
WebDataset shards. A sample's keys are `png`, `seg.png`, `ldmks.txt`, `json` and one for each further label.
Decode `seg.png` as it is: a decoder that makes RGB or floats of it changes the class ids.

```python
import glob, io, numpy, webdataset
from PIL import Image

for sample in webdataset.WebDataset(sorted(glob.glob("train-*.tar")), shardshuffle=False):
    image, mask = (numpy.array(Image.open(io.BytesIO(sample[key]))) for key in ("png", "seg.png"))
    landmarks = numpy.loadtxt(io.BytesIO(sample["ldmks.txt"]))
```"""

    def open(self) -> None:
        self._shard: tarfile.TarFile | None = None
        self._written = 0

    def add(self, sample: StoredSample) -> None:
        number, place = divmod(self._written, self.shard_size)
        if self._shard is None or place == 0:
            self.close()
            self._shard = tarfile.TarFile(self.folder / f"{self.split}-{number:06d}.tar", "w")
        for kind, data in sample.files.items():
            # A key ends at the first dot, so `000000_seg.png` would be a sample of its own.
            member = tarfile.TarInfo(f"{stem(sample.index)}.{self.manifest.files[kind][1:]}")
            member.size = len(data)
            self._shard.addfile(member, io.BytesIO(data))
        self._written += 1

    def close(self) -> None:
        if self._shard:
            self._shard.close()
