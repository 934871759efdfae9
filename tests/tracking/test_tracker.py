import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from farm.datasets.codecs import decode_npz, encode_npz
from farm.datasets.reader import Dataset
from farm.designs.rig import Rig
from farm.designs.studio import studio_scene
from farm.errors import Invalid
from farm.geometry.lens import Lens
from farm.labels.labeller import label_scene
from farm.tracking import ferns
from farm.tracking.examples import face_of, load_examples, true_states
from farm.tracking.model import load_model
from farm.tracking.recipe import Recipe
from farm.tracking.results import lost_spans, offsets
from farm.tracking.tracker import Estimate, Tracker, smoothed
from farm.tracking.window import Rectifier, Window
from tests.datasets.samples import make_spec
from tests.tracking import puppet

WIDE = Lens(480, 270, (520.0, 500.0), (200.0, 150.0), (-1.2, 0.9, 0.01, 0.0))


def truth_of(face, shots):
    cameras = np.array([np.column_stack(puppet.camera(offset)) for _, offset, _ in shots])
    return face.states(np.array([weights[:3] for weights, _, _ in shots]), cameras)


def run(model, frames, lens=puppet.LENS):
    return list(map(Tracker(model, lens), frames))


def millimetres(model, estimates, shots):
    found = model.face.posed(np.array([estimate.state for estimate in estimates]))
    return 1000 * np.linalg.norm(found - model.face.posed(truth_of(model.face, shots)), axis=2).mean(axis=1)


def test_it_follows_mixtures_poses_and_lights_that_it_never_saw(model):
    shots = puppet.performance()
    estimates = run(model, [puppet.draw(*shot) for shot in shots])
    assert {estimate.status for estimate in estimates} == {"tracked"}
    assert millimetres(model, estimates, shots).mean() < 1.2
    found = model.face.expressed(np.array([estimate.state[:3] for estimate in estimates]))
    true = model.face.expressed(truth_of(model.face, shots)[:, :3])
    error, neutral = (np.linalg.norm(mesh - true, axis=2).mean() for mesh in (found, model.face.vertices))
    assert error < neutral / 2


def test_footage_from_another_lens_tracks_as_well_given_its_calibration(model):
    shots = puppet.performance(12)
    frames = [puppet.draw(*shot, lens=WIDE) for shot in shots]
    undistorted = Lens(WIDE.width, WIDE.height, WIDE.focal, WIDE.centre)
    right, wrong = (
        millimetres(model, run(model, frames, lens), shots).mean() for lens in (WIDE, undistorted)
    )
    assert right < 1.2 < wrong / 3


def test_a_frames_size_picks_the_calibration_of_its_shape(model):
    assert model.lens_for(1280, 720) == puppet.CALIBRATION.resized(1280, 720)
    assert model.lens_for(448, 448) == puppet.LENS.resized(448, 448)
    with pytest.raises(Invalid, match=r"640×480.*320×180.*--calibration"):
        model.lens_for(640, 480)


@pytest.mark.parametrize("scale", [1, 2, 3, 4])
def test_a_window_is_not_shifted_by_the_size_of_the_frames(scale):
    lens = Lens.plain(64 * scale, 64 * scale, 100.0 * scale)
    frame = np.zeros((lens.height, lens.width, 3), np.uint8)
    frame[20 * scale : 30 * scale, 40 * scale : 50 * scale] = 255
    seen = Rectifier.between(lens, Window(64, 64, Lens.plain(64, 64, 100.0).matrix))(frame)
    middle = np.average(np.indices(seen.shape).reshape(2, -1), axis=1, weights=seen.ravel())
    assert middle == pytest.approx([24.5, 44.5], abs=0.02)


def test_a_lost_track_is_reported_held_and_found_again_elsewhere(model):
    shots = puppet.performance()
    shots = shots[:3] + shots[2:3] * 2 + shots[16:]
    frames = [puppet.draw(*shot) for shot in shots]
    frames[3], frames[4] = np.zeros_like(frames[0]), frames[4][::-1, ::-1].copy()
    estimates = run(model, frames)
    assert [estimate.status for estimate in estimates[2:7]] == [
        "tracked",
        "lost",
        "lost",
        "recovered",
        "tracked",
    ]
    assert lost_spans(estimates) == [(3, 4)]
    assert (estimates[4].state == estimates[2].state).all()
    assert millimetres(model, estimates, shots)[5:].max() < 2.5


def test_the_filter_adds_no_lag_and_stops_at_a_break():
    ramp = [Estimate(np.array([float(n), n % 2]), "tracked", 1) for n in range(9)]
    after = [Estimate(np.array([50.0, 50]), status, 1) for status in ("recovered", "tracked")]
    states = np.array([estimate.state for estimate in smoothed(ramp + after, 5)])
    assert states[2:7] == pytest.approx(np.c_[2:7, [0.5] * 5], abs=0.02)
    assert states[8, 0] < 8 and states[9:] == pytest.approx(50)
    assert [e.state.tolist() for e in smoothed(ramp, 1)] == [e.state.tolist() for e in ramp]


def test_ferns_find_the_differences_that_explain_the_residuals():
    rng = np.random.default_rng(0)
    pixels, pairs = rng.integers(256, size=(6000, 40), dtype=np.uint8), np.arange(40).reshape(20, 2)
    residuals = (pixels[:, [6, 20]].astype(np.float32) - pixels[:, [7, 21]]) * np.float32([1, 1e-4])
    fitted = ferns.fit(
        pixels[:5000], residuals[:5000], pairs, np.array([1, 1e4]), Recipe(ferns=60, depth=2), rng
    )
    assert set(fitted.pairs[:8, :, 0].ravel()) == {6, 20}
    left = residuals[5000:] - ferns.predict(pixels[5000:], *fitted)
    assert (left.std(axis=0) < 0.25 * residuals.std(axis=0)).all()


def test_pixels_are_read_bilinearly_and_never_outside_the_image(model):
    face, window, rng = model.face, model.window, np.random.default_rng(0)
    image = rng.integers(256, size=(1, window.height, window.width), dtype=np.uint8)
    points, states = face.scatter(50, rng), np.zeros((4, 9), np.float32)
    states[0], states[1, 6], states[2, 8], states[3] = rng.uniform(0, 0.01, 9), 9, -face.centre[2], np.nan
    pixels = window.read(image, np.zeros(4, int), face, points, states)
    places = np.r_[points[0] + np.tensordot(states[0, :3], points[1:], 1), np.ones((1, 50))]
    x, y, z = window.intrinsics @ face.motions(states)[0] @ places
    assert pixels[0] == pytest.approx(map_coordinates(image[0].astype(float), [y / z, x / z], order=1), abs=2)
    assert (pixels[3] == image[0, 0, 0]).all()


def test_a_state_is_the_pose_and_mesh_of_a_real_sample():
    spec = make_spec(size=64, quality="draft", sequence={"fps": 2})
    rig, scene = Rig.from_arrays(studio_scene(spec, 0).rig), studio_scene(spec, 3)
    face, note = face_of(rig, list(rig.names)), label_scene(spec, scene).metadata
    state, offset = true_states(face, [note]), note["camera"]["offset"]
    assert offsets(face, state)[0] == pytest.approx(offset["rotation"] + offset["translation"], abs=1e-5)
    skin = scene.camera.from_world(scene.anatomy[0].vertices)
    assert all(np.linalg.norm(skin - vertex, axis=1).min() < 1e-5 for vertex in face.posed(state)[0, ::200])
    assert "jawOpen" in face.names and "tongueOut" not in face.names
    assert (np.ptp(face.vertices, axis=0) < [0.19, 0.22, 0.13]).all()


def test_more_images_than_fit_in_memory_are_refused(design, monkeypatch):
    monkeypatch.setattr("farm.tracking.examples.MOST_PIXELS", 100_000)
    with pytest.raises(Invalid, match="Downsample"):
        load_examples([Dataset(design)])


def test_a_saved_model_tracks_alike(model, model_file):
    frames = [puppet.draw(*shot) for shot in puppet.performance(4)]
    for before, after in zip(run(model, frames), run(load_model(model_file), frames), strict=True):
        assert (before.state == after.state).all() and before.likeness == after.likeness


@pytest.mark.parametrize(
    ("key", "change", "words"),
    [
        ("card", lambda card: np.strings.replace(card, 'version":1', 'version":2'), "later release"),
        ("stage3.pairs", lambda pairs: pairs + 400, "damaged"),
        ("stage0.leaves", lambda leaves: leaves[:, :8], "damaged"),
        ("look.pairs", lambda pairs: pairs + 400, "damaged"),
        ("known.poses", lambda poses: poses[:, 1:], "damaged"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(model_file, tmp_path, key, change, words):
    arrays = decode_npz(model_file.read_bytes())
    (path := tmp_path / "changed.npz").write_bytes(encode_npz(arrays | {key: change(arrays[key])}))
    with pytest.raises(Invalid, match=words):
        load_model(path)
