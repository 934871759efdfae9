import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from farm_api.cli import app
from PIL import Image
from typer.testing import CliRunner

from farm.tracking.footage import open_footage, write_video
from tests.datasets import samples
from tests.tracking import puppet

SHOTS = puppet.performance(12)


@pytest.fixture
def farm(tmp_path, monkeypatch, model_file, design):
    monkeypatch.chdir(tmp_path)
    Path("actor.npz").symlink_to(model_file)
    Path("design").symlink_to(design)
    return lambda arguments: CliRunner().invoke(app, shlex.split(arguments))


def write_frames(folder, frames):
    Path(folder).mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(f"{folder}/Take 1_{number}.PNG")


def read_table(path="track.csv"):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def assert_follows_the_shots(rows):
    def columns(*names):
        return np.array([[float(row[name]) for name in names] for row in rows])

    weights, offsets, _ = map(np.array, zip(*SHOTS, strict=True))
    assert np.abs(columns("jaw", "'=smile", "brow") - weights[:, :3]).mean() < 0.08
    assert np.abs(columns("rx", "ry", "rz") - offsets[:, :3]).mean() < 0.015
    assert np.abs(columns("tx", "ty", "tz") - offsets[:, 3:]).mean() < 0.001


def test_training_is_billed_repeatable_and_replaces_nothing_unasked(farm):
    command = "train tracker design --stages 2 --ferns 10 --out models/a.npz --json"
    card = json.loads(farm(command).stdout)
    assert (card["images"], card["samples"], card["shapes"]) == (48, 48 * 46, ["jaw", "=smile", "brow"])
    assert card["usage"]["kwh"] > 0
    first = np.load("models/a.npz")["stage1.leaves"]
    assert "--overwrite" in farm(command).stderr
    assert farm(f"{command} --overwrite").exit_code == 0
    assert (np.load("models/a.npz")["stage1.leaves"] == first).all()


def test_a_video_of_another_size_gives_a_table_and_an_overlay(farm):
    lens = puppet.CALIBRATION.resized(640, 360)
    write_video(Path("take.mp4"), (puppet.draw(*shot, lens=lens) for shot in SHOTS), (640, 360), 24)
    result = json.loads(farm("track actor.npz take.mp4 --overlay seen.mp4 --json").stdout)
    assert (result["frames"], result["lost_frames"]) == (12, 0)
    assert_follows_the_shots(rows := read_table())
    assert float(rows[6]["time"]) == 0.25
    drawn = list(open_footage(Path("seen.mp4")).frames())
    green = drawn[-1][..., 1].astype(int) - drawn[-1][..., 0] > 50
    assert len(drawn) == 12 and green[:, 200:460].sum() == green.sum() > 100


def test_frames_go_in_the_order_of_their_numbers_through_their_own_calibration(farm):
    lens = puppet.CALIBRATION.resized(240, 180)
    write_frames("frames", [puppet.draw(*shot, lens=lens) for shot in SHOTS])
    Path("frames/._Take 1_0.PNG").write_text("macOS")
    assert "--calibration" in farm("track actor.npz frames").stderr
    file = cv2.FileStorage("lens.yml", cv2.FILE_STORAGE_WRITE)
    fields = {"camera_matrix": lens.matrix, "distortion_coefficients": np.array([lens.distortion])}
    for name, value in (fields | {"image_width": 240, "image_height": 180}).items():
        file.write(name, value)
    file.release()
    assert farm("track actor.npz frames --calibration lens.yml --smooth 1").exit_code == 0
    assert_follows_the_shots(read_table())


def test_a_rendered_sequence_is_footage(farm):
    puppet.write_dataset("sequence", SHOTS, sequence={"fps": 50})
    assert farm("track actor.npz sequence").exit_code == 0
    assert_follows_the_shots(rows := read_table())
    assert float(rows[5]["time"]) == 0.1


def test_footage_without_the_actor_fails_and_says_so(farm):
    write_frames("dark", np.zeros((3, 112, 112, 3), np.uint8))
    result = farm("track actor.npz dark")
    assert result.exit_code == 1 and "3: 0-2" in result.stdout and "found in no frame" in result.stderr
    assert {row["status"] for row in read_table()} == {"lost"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train tracker faces", "has no rig"),
        ("train tracker neutral", "a design with E"),
        ("train tracker design neutral", "another actor"),
        ("train tracker design --depth 9", "depth"),
        ("train tracker design --points 16 --locality-mm 0.1", "--locality-mm"),
        ("train tracker design --out design", "ends in .npz"),
        ("train tracker" + " design" * 200 + " --pose-starts 200 --expression-starts 200", "Downsample"),
        ("track gone.npz frames", "no tracker at"),
        ("track kept.csv frames", "not a tracker"),
        ("track design/000000_rig.npz frames", "not a tracker"),
        ("track actor.npz gone.mp4", "no video or folder"),
        ("track actor.npz kept.csv", "not a video"),
        ("track actor.npz design", "not a sequence"),
        ("track actor.npz .", "holds no frames"),
        ("track actor.npz mixed", "more than one series"),
        ("track actor.npz uneven", "not the same size"),
        ("track actor.npz frames --out kept.csv", "--overwrite"),
        ("track actor.npz frames --smooth 4", "odd"),
        ("track actor.npz frames --fps nan", "--fps"),
        ("track actor.npz frames --least-likeness nan", "--least-likeness"),
        ("track actor.npz frames --calibration kept.csv", "kept.csv"),
        ("track actor.npz take.mp4 --overlay take.mp4 --overwrite", "the footage itself"),
    ],
    ids=lambda text: text[:50],
)
def test_a_mistake_is_named_and_nothing_is_written(farm, arguments, words):
    frame = puppet.draw(*SHOTS[0])
    for folder, frames in {"frames": [frame], "mixed": [frame], "uneven": [frame, frame[:50]]}.items():
        write_frames(folder, frames)
    Image.fromarray(frame).save("mixed/poster.png")
    Path("kept.csv").write_text("mine")
    write_video(Path("take.mp4"), [frame], (112, 112), 30)
    samples.write_dataset("faces", [0])
    puppet.write_dataset("neutral", SHOTS[:1], shift=0.001)
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    result = farm(arguments)
    assert result.exit_code == 2 and words in result.stderr, result.output
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_it_needs_neither_pytorch_nor_blender():
    modules = "import farm_api.cli, farm.tracking.training, farm.tracking.results, sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", modules], capture_output=True, text=True, check=True)
    assert not {"torch", "matplotlib", "bpy", "ray"} & set(loaded.stdout.split())
