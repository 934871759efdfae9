"""Each network is trained for a few steps, through the commands that users run."""

# ruff: noqa: E402
import pytest

from tests.servers import require_module

torch = require_module("torch")

import json
import shutil

import numpy as np
import onnx
from farm_api.cli import app
from onnx.reference import ReferenceEvaluator
from typer.testing import CliRunner

from farm.accounting.rates import Charge
from farm.learn import training
from farm.learn.model import load_model
from farm.learn.photos import read_image
from farm.learn.recipes import recipe_for
from tests.learn.cartoons import SIDE, cartoon, write_cartoons, write_photos

SMALL = ("--no-pretrained", "--encoder", "resnet10t", "--size", 32, "--batch", 8)


def farm(*arguments, code=0):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result.stderr if code else json.loads(result.stdout)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Networks this small lose more to waiting threads than they gain."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    write_cartoons(folder := tmp_path_factory.mktemp("faces"), 40)
    return folder


@pytest.fixture(scope="module")
def trained(faces, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    return out, farm("train", "landmarks", faces, "-o", out, *SMALL, "--steps", 80, "--learning-rate", 0.01)


def test_landmarks_are_learnt_and_billed(trained, tmp_path):
    out, report = trained
    assert report["usage"]["cpu_seconds"] > 0 and report["usage"]["kwh"] > 0 and report["images"] == 40
    curves = np.genfromtxt(out / "curves.csv", delimiter=",", names=True)
    assert curves["step"][-1] == 80 and curves["loss"][-1] < curves["loss"][0]
    score = farm("evaluate", "landmarks", out, write_photos(tmp_path / "photos", range(100, 104)))
    assert score["photos"] == 4 and score["nme"] < 10 and not score["adapted"]
    assert read_image(out / "worst.jpg").any() and read_image(out / "curves.png").any()


def test_adaptation_removes_a_labelling_habit_and_is_exported(trained, tmp_path):
    def wide_jaw(points):
        return np.concatenate([points[:17] + 0.6 * (points[:17] - points[30]), points[17:]])

    model = shutil.copy(trained[0] / "model.safetensors", tmp_path)
    held_out = farm(
        "train", "adapt", model, write_photos(tmp_path / "fit", range(100, 120), wide_jaw), "--steps", 60
    )
    assert held_out["photos"] == 4
    score = farm("evaluate", "landmarks", model, write_photos(tmp_path / "test", range(200, 204), wide_jaw))
    assert score["adapted"] and score["nme"] < 0.6 * score["nme_before_adaptation"]
    before, after = (load_model(path) for path in (trained[0], tmp_path))
    torch.testing.assert_close(before.network.state_dict(), after.network.state_dict(), rtol=0, atol=0)

    exported = onnx.load(farm("train", "onnx", model)["file"])
    images = torch.rand(3, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    [points] = ReferenceEvaluator(exported).run(None, {"images": images.numpy()})
    assert points == pytest.approx(after(images).detach().numpy(), abs=0.01)


def test_predict_finds_the_face_in_a_crop(trained, faces, tmp_path):
    farm("predict", trained[0], faces / "000000.png", "-o", tmp_path)
    assert np.linalg.norm(np.loadtxt(tmp_path / "000000_ldmks.txt") - cartoon(0)[2][:68], axis=1).mean() < 6
    assert read_image(tmp_path / "000000_drawn.jpg").shape == (512, 512, 3)
    assert "holds a dataset" in farm("predict", trained[0], faces, "-o", faces, code=2)


def test_a_resumed_run_equals_an_unbroken_one(faces, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    recipe = recipe_for("landmarks", pretrained=False, encoder="resnet10t", size=32, batch=2, steps=3)
    seen = []

    def run(name, stop_at=None):
        def progress(done, total):
            seen.append(done)
            if done == stop_at:
                raise KeyboardInterrupt

        return training.train(
            recipe,
            [faces],
            tmp_path / name,
            device=torch.device("cpu"),
            lap=lambda: Charge(*[1] * 9),
            progress=progress,
        )

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=2)
    assert "steps 3, not 9" in farm(
        "train", "landmarks", faces, "-o", tmp_path / "broken", *SMALL, "--steps", 9, code=2
    )
    resumed, finished, whole = run("broken"), run("broken"), run("whole")
    assert seen == [1, 2, 3, 1, 2, 3]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert resumed.card.usage == whole.card.usage == finished.card.usage


@pytest.mark.parametrize(
    ("options", "count"),
    [
        (("--points", "dense"), 722),
        (("--points", "outline"), 68),
        (("--points", 70, "--preset", "paper"), 70),
    ],
)
def test_other_landmark_networks(faces, tmp_path, options, count):
    farm("train", "landmarks", faces, "-o", tmp_path, *SMALL, "--steps", 1, *options)
    farm("predict", tmp_path, faces / "000000.png", "-o", tmp_path)
    assert np.loadtxt(tmp_path / "000000_ldmks.txt").shape == (count, 2)


def test_parsing_is_learnt_adapted_and_scored(faces, tmp_path):
    model, photos = tmp_path / "model", write_photos(tmp_path / "photos", range(100, 105))
    farm(
        "train",
        "parsing",
        faces,
        "-o",
        model,
        "--preset",
        "quick",
        *SMALL,
        "--steps",
        40,
        "--learning-rate",
        0.02,
    )
    farm("predict", model, faces / "000000.png", "-o", tmp_path)
    assert (read_image(tmp_path / "000000_seg.png")[..., 0] == cartoon(0)[1]).mean() > 0.75
    farm("train", "adapt", model, photos, "--steps", 2)
    score = farm("evaluate", "parsing", model, photos)
    assert score["proxy"] and score["adapted"] and list(score["merged_f1"]) == ["eyes", "mouth"]
    assert "trained for parsing" in farm("evaluate", "landmarks", model, photos, code=2)


def test_eyes_train_from_a_bucket_with_the_papers_loss(s3_url, faces, tmp_path):
    write_cartoons(s3_url, 3)
    farm("train", "eyes", s3_url, "-o", tmp_path, "--preset", "paper", *SMALL, "--steps", 1)
    farm("predict", tmp_path, faces / "000000.png", "-o", tmp_path)
    mask = read_image(tmp_path / "000000_seg.png")
    assert mask.shape == (SIDE, SIDE, 3) and mask.max() <= 3


def test_refusals_name_their_cause(trained, faces, tmp_path):
    start = ("train", "landmarks", faces, "-o")
    assert "another run" in farm(*start, trained[0], *SMALL, code=2)
    assert "multiple of 32" in farm(*start, tmp_path, "--size", 100, code=2)
    assert "ResNets" in farm(*start, tmp_path, "--encoder", "vgg", code=2)
    assert "no model" in farm("predict", tmp_path, faces, code=2)
    (tmp_path / "model.safetensors").write_bytes((trained[0] / "model.safetensors").read_bytes()[:-9])
    assert "damaged" in farm("predict", tmp_path, faces, code=2)
