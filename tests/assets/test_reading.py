"""Files as people save them read alike, and bad ones are refused at upload with the cause."""

import base64
import io
import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from farm.assets.reading import convert
from farm.assets.scenes.scenery import BroughtPlace
from farm.assets.stored import pack
from farm.assets.views import Upload
from farm.datasets.codecs import encode_exr
from farm.errors import Invalid
from farm.faces.stage.panorama import DIRECTIONS, Place, load_hdri
from farm.faces.template import template
from farm.spec.expression import EXPRESSION_NAMES
from tests.assets import files

CLEAN = "Timecode,BlendShapeCount,EyeBlinkLeft,JawOpen\n0:01,61,0.25,0.5\n0:02,61,1,0\n"


def read(name, data, kind=None, **options):
    return convert(data, Upload(filename=name, **options), kind)[1].arrays


def column(arrays, shape):
    return arrays["weights"][:, EXPRESSION_NAMES.index(shape)].tolist()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        f"{CLEAN}Total,122,1.25,0.5\n".encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        f"sep=,\nZoë, take 3\n\n{CLEAN},,,\n\n".encode("cp1252"),
        CLEAN.replace("EyeBlinkLeft,JawOpen", '"eyeBlink_L", JAW_OPEN').replace("0.25", "25%").encode(),
        CLEAN.replace("0:02", "0:015,0\n0:02").replace("0.5", "5.0E-01").encode(),
    ],
)
def test_a_recording_reads_the_same_however_it_was_saved(data):
    arrays = read("take.CSV", data)
    assert (column(arrays, "eyeBlinkLeft"), column(arrays, "jawOpen")) == ([0.25, 1], [0.5, 0])
    assert pack(arrays) == pack(read("take.csv", CLEAN.encode()))


def test_the_resting_face_is_taken_out_of_a_recording():
    data = ("MouthFrownLeft,JawOpen\n" + "0.2,0\n" * 50 + "0.2,0.75\n" * 50 + "1,0\n").encode()
    calibrated, raw = read("a.csv", data), read("a.csv", data, as_recorded=True)
    assert set(column(calibrated, "mouthFrownLeft")) == {0, 1} and set(column(calibrated, "jawOpen")) == {
        0,
        0.75,
    }
    assert column(raw, "mouthFrownLeft")[0] == pytest.approx(0.2, abs=1e-3)


def test_a_photo_is_turned_as_its_exif_says():
    pixels, exif = np.zeros((20, 40, 3), np.uint8), Image.Exif()
    pixels[:, :20], exif[0x0112] = 255, 6  # The left side belongs at the top.
    upright = read("phone.JPG", files.picture(pixels, "JPEG", exif=exif))["pixels"]
    assert upright.shape == (40, 20, 3) and upright[:15].min() > 200 and upright[25:].max() < 50


def test_hdr_and_exr_give_the_same_light_without_negative_pixels():
    pixels = np.ones((16, 32, 3), np.float32) * (0.5, 1, 2)
    pixels[3, 5] = 0
    radiance = read("a.hdr", files.hdr(pixels))
    pixels[3, 5] = -4
    assert pack(read("a.exr", encode_exr(pixels, "RGB"))) == pack(radiance)
    assert radiance["light"][100, 100] / radiance["light"][100, 100, 1] == pytest.approx([0.5, 1, 2])


@pytest.mark.parametrize(("projection", "radius", "side"), [("angular", 0.5, 1), ("mirror_ball", 0.707, -1)])
def test_a_light_probe_is_unwrapped(projection, radius, side):
    probe = np.full((129, 129, 3), 0.01, np.float32)
    probe[64 - round(64.5 * radius), 64, 0] = probe[64, 64 + round(64.5 * radius), 1] = 1000
    light = read("probe.hdr", files.hdr(probe), projection=projection)["light"]
    overhead, beside = (np.unravel_index(light[..., n].argmax(), (128, 256)) for n in (0, 1))
    assert overhead[0] < 2 and beside == pytest.approx((63.5, 127.5 + 64 * side), abs=2)


@pytest.mark.parametrize("mirrored", [False, True])
def test_an_uploaded_hdri_lights_and_shows_as_the_same_one_built_in(mirrored):
    builtin = Place("courtyard", 40, mirrored)
    brought = BroughtPlace(40, mirrored, read("a.exr", encode_exr(load_hdri("courtyard"), "RGB")))
    np.testing.assert_allclose(brought.light(), builtin.light(), rtol=1e-3, atol=1e-5)
    seen, expected = brought.view(DIRECTIONS), builtin.view(DIRECTIONS)
    np.testing.assert_allclose(seen / seen.mean(), expected / expected.mean(), rtol=0.02, atol=0.01)


def test_displacement_is_in_metres_or_around_mid_grey():
    maps = {"albedo.png": files.flat((9, 9, 9)), "__MACOSX/._albedo.png": b"", "notes.txt": b""}
    grey = files.picture(np.full((8, 8), 49152, np.uint16))
    skin = read("a.zip", files.archive(maps | {"Coarse.png": grey, "refined_fine.png": grey}))
    assert skin["coarse"] == pytest.approx(0.0025, rel=1e-3) and np.all(skin["fine"] == 0.25)
    assert read("a.zip", files.skin((9, 9, 9), 0.003))["coarse"] == pytest.approx(0.003, rel=1e-3)


def test_a_groom_is_the_same_in_each_format():
    strands = files.crest().astype(np.float32)
    header = struct.pack("<4s4I108x", b"HAIR", len(strands), strands.size // 3, 2, strands.shape[1] - 1)
    forms = {
        "a.npy": files.npy(strands),
        "a.obj": files.polylines(strands),
        "a.hair": header + strands.tobytes(),
    }
    for name, data in forms.items():
        np.testing.assert_allclose(read(name, data)["points"], strands, atol=1e-6)


def gltf(change=lambda document: None):
    parts = trimesh.Scene([files.visor(baseColorTexture=Image.new("RGB", (4, 4), "lime"))]).export(
        file_type="gltf", embed_buffers=True
    )
    document = json.loads(parts["model.gltf"])
    change(document)
    return json.dumps(document).encode()


def test_a_garment_keeps_its_nodes_places_and_its_materials():
    scene = trimesh.Scene([files.visor(colour=(255, 255, 255, 20), alphaMode="BLEND")])
    scene.add_geometry(files.visor(), transform=trimesh.transformations.translation_matrix((0, 0.03, 0)))
    arrays = read("a.glb", scene.export(file_type="glb"), "eyewear")
    heights = {bool(arrays[f"{n}.clear"]): float(arrays[f"{n}.vertices"][:, 1].max()) for n in (0, 1)}
    assert heights == pytest.approx({True: 0.014, False: 0.044})
    assert read("a.gltf", gltf(), "eyewear")["0.texture"][0, 0].tolist() == [0, 255, 0]


def _image(uri):
    return lambda: gltf(lambda document: document.update(images=[{"uri": uri}]))


def _huge_png():
    buffer = io.BytesIO()
    Image.new("1", (9000, 9000)).save(buffer, "PNG")
    return buffer.getvalue()


BAD = [
    ("a.blend", None, lambda: b"BLENDER", "an asset is a .hdr"),
    ("a.hdr", None, lambda: b"", "empty"),
    ("a.hdr", None, lambda: files.panorama()[:-40], "cut short"),
    ("a.hdr", None, lambda: b"#?RADIANCE\n\n-Y 30000 +X 60000\n", "60000×30000 pixels"),
    ("a.hdr", None, lambda: files.hdr(np.ones((30, 40, 3))), "twice as wide"),
    ("a.hdr", None, lambda: files.hdr(np.zeros((16, 32, 3))), "black"),
    ("a.exr", None, lambda: encode_exr(np.full((8, 16, 3), np.nan), "RGB"), "NaN"),
    (
        "a.exr",
        None,
        lambda: encode_exr(np.random.default_rng(0).random((64, 128, 3)), "RGB")[:-999],
        "damaged",
    ),
    ("a.png", None, _huge_png, "9000×9000 pixels"),
    ("a.jpg", None, lambda: files.picture(np.indices((64, 64), "u1")[0], "JPEG")[:-60], "damaged"),
    ("a.jpg", None, lambda: b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a JPEG"),
    ("a.zip", None, lambda: files.archive({"fine.png": files.flat((1, 1, 1))}), "no image with `albedo`"),
    ("a.zip", None, lambda: files.skin((9, 9, 9), 3), "holds metres"),
    ("a.csv", None, lambda: b"name,age\nAnn,30\n", "ARKit"),
    ("a.csv", None, lambda: CLEAN.replace("0.5", "50").encode(), "line 2: JawOpen is '50'"),
    ("a.csv", None, lambda: CLEAN.replace(".", ",").encode(), "line 2 has 6 values"),
    ("a.csv", None, lambda: CLEAN[:-3].encode(), "line 3 has 3 values"),
    ("a.npy", None, lambda: files.npy(np.array([print])), "not a NumPy array of numbers"),
    ("a.npy", None, lambda: files.npy(files.crest() * 100), "in metres"),
    ("a.npy", None, lambda: files.npy(files.crest()[:, ::-1]), "root first"),
    ("a.obj", None, lambda: b"v 0 0 0\nl 1 2\n", "vertices that it does not have"),
    ("a.npz", None, lambda: pack({"mean": template().rest}), "fit-identity"),
    ("a.glb", None, lambda: files.glb(files.visor()), "say which kind"),
    ("a.glb", "top", lambda: files.glb(files.visor()), "nowhere near the template's torso"),
    ("a.glb", "eyewear", lambda: files.glb(files.visor())[:-50], "damaged"),
    ("a.gltf", "eyewear", _image("texture.png"), "refers to another file"),
    ("a.gltf", "eyewear", _image("data:image/png;base64," + base64.b64encode(b"no").decode()), "texture"),
    ("a.gltf", "eyewear", lambda: gltf(lambda doc: doc["accessors"][0].update(count=10**9)), "too large"),
    (
        "a.gltf",
        "eyewear",
        lambda: gltf(lambda doc: doc.update(extensionsRequired=["KHR_draco"])),
        "KHR_draco",
    ),
]


@pytest.mark.parametrize(("name", "kind", "make", "cause"), BAD, ids=[row[3] for row in BAD])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(name, kind, make, cause):
    with pytest.raises(Invalid) as refusal:
        read(name, make(), kind)
    assert str(refusal.value).startswith(f"{name}: ") and cause in str(refusal.value)
