"""Images with iBUG `.pts` files beside them, as in 300W."""

from farm.datasets.codecs import encode_points
from farm.datasets.export.stored import SplitWriter, StoredSample
from farm.datasets.layout import file_name, stem


class PtsWriter(SplitWriter):
    kinds = ("image", "landmarks", "metadata")
    instructions = """\
A folder a split, with a `.pts` file beside each image. It holds the 68 iBUG points, without the pupils.
As in 300W, and unlike the conventions below, the centre of the top-left pixel is (1, 1).

```python
import glob, numpy

for path in glob.glob("train/*.pts"):
    landmarks = numpy.loadtxt(path, skiprows=3, max_rows=68) - 1
```"""

    def open(self) -> None:
        (self.folder / self.split).mkdir()

    def add(self, sample: StoredSample) -> None:
        folder = self.folder / self.split
        points = encode_points(sample.decode("landmarks")[:68] + 1)
        (folder / file_name(sample.index, "image")).write_bytes(sample.files["image"])
        (folder / f"{stem(sample.index)}.pts").write_bytes(b"version: 1\nn_points:  68\n{\n%b}\n" % points)
