import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.linalg import subspace_angles
from scipy.spatial.transform import Rotation

from farm.assets.identity_basis import aligned, fit_identity, head_vertices, read_scan
from farm.assets.reading.wavefront import read_obj
from farm.faces.identity import draw_identity
from farm.faces.rig import shape_figure
from farm.faces.streams import Stream
from farm.faces.template import template
from farm.geometry.arrays import ramp
from farm.spec.person import IdentitySpec


def swellings():
    """Three smooth shapes that the built-in basis doesn't have."""
    face = template()
    rest = face.split(face.rest).skin
    places = [(0.04, 0.06, 0.01), (-0.05, -0.05, 0.0), (0, 0.1, -0.1)]
    shapes = [
        ramp(np.linalg.norm(rest - at, axis=1), 0.05, 0)[:, None] * (rest - (0, 0, -0.06)) for at in places
    ]
    return np.array([face.refine @ shape for shape in shapes]) * 0.06


def test_a_basis_fitted_to_scans_recovers_the_one_that_made_them():
    face, rng, made = template(), np.random.default_rng(0), swellings()
    weights = rng.normal(size=(40, 3)) * (1, 0.6, 0.3)
    heads = face.vertices + np.tensordot(weights, made, 1)
    scans = [Rotation.random(rng=rng).apply(head) + rng.normal(size=3) for head in heads]

    basis = fit_identity(scans, most_shapes=3)

    def free_of_motion(shapes):
        moved = [aligned(face.vertices + shape, face.vertices) - face.vertices for shape in shapes]
        return np.array(moved)[:, head_vertices()].reshape(len(moved), -1)

    true, found = (
        free_of_motion(made),
        free_of_motion([face.refine @ face.split(s).skin for s in basis.shapes]),
    )
    assert np.degrees(subspace_angles(true.T, found.T)).max() < 1 and basis.explained > 0.999
    mixing = np.linalg.lstsq(true.T, found.T)[0]
    np.testing.assert_allclose(mixing @ mixing.T, np.cov(weights.T), atol=0.01)
    mean = aligned(face.refine @ face.split(basis.mean).skin, heads.mean(axis=0))
    assert np.abs(mean - heads.mean(axis=0))[head_vertices()].max() < 1e-4


def test_the_template_is_written_with_its_layout(farm, tmp_path):
    farm("assets", "template", "--out", "kit")
    mesh, face = read_obj((tmp_path / "kit/template.obj").read_bytes()), template()
    np.testing.assert_allclose(mesh.vertices, face.vertices, atol=1e-6)
    assert np.array_equal(mesh.triangles, face.triangles)
    other = trimesh.load_mesh(tmp_path / "kit/template.obj", process=False)
    np.testing.assert_allclose(
        other.visual.uv[other.faces].mean(axis=(0, 1)), face.uv.mean(axis=(0, 1)), atol=1e-4
    )
    u, v = face.uv[::50].reshape(-1, 2).T
    layout = np.array(Image.open(tmp_path / "kit/uv_layout.png"))
    assert np.median(layout[((1 - v) * 4096).astype(int), (u * 4096).astype(int)]) < 128 < layout.mean()


def test_a_head_in_another_topology_unit_and_place_is_registered(farm, tmp_path):
    face = template()
    person = draw_identity(IdentitySpec(age=50, sex="male"), Stream((9, 9)))
    head = shape_figure(person, Stream((9, 9))).vertices + 1.5 * swellings().sum(axis=0)
    vertices, triangles = trimesh.remesh.subdivide(
        head, face.triangles[face.vertices[face.triangles[:, 0], 1] > -0.17]
    )
    placing = Rotation.from_euler("xz", (90, 40), degrees=True)
    trimesh.Trimesh(placing.apply(vertices) * 1000 + 50, triangles[:, ::-1]).export(tmp_path / "scan.ply")
    np.savetxt(tmp_path / "scan.txt", placing.apply(head[face.landmarks[:68]]) * 1000 + 50, delimiter=",")

    assert "read in millimetres" in farm("assets", "register", "scan.ply").output

    errors = np.linalg.norm(aligned(read_scan(tmp_path / "registered/scan.obj"), head) - head, axis=1)
    before = np.linalg.norm(aligned(face.vertices, head) - head, axis=1)
    assert errors[head_vertices()].mean() < 0.0025 < before[head_vertices()].mean()
    np.savetxt(tmp_path / "scan.txt", np.loadtxt(tmp_path / "scan.txt", delimiter=",")[::-1])
    assert "do not form a face" in farm("assets", "register", "scan.ply", code=2).output


def test_a_scan_in_another_topology_is_refused(farm, tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\n")
    assert "farm assets register" in farm("assets", "fit-identity", "a.obj", code=2).output
    with pytest.raises(Exception, match="same head"):
        fit_identity([template().vertices] * 3)
