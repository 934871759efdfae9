"""Nothing is lost, changed or billed twice, whatever breaks."""

import random

import pytest

from tests.faults import ordeal
from tests.faults.rig import Rig

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def rig(postgres_server, s3_server, tmp_path_factory):
    postgres_server.start()
    s3_server.start()
    with Rig(postgres_server, s3_server, tmp_path_factory.mktemp("director"), seed=4) as rig:
        rig.open()
        yield rig


def test_one_fault_of_each_kind(rig):
    rig.director.plan(seconds=0.2, noisy=True)
    rig.start_dispatchers(image_timeout=3)
    faults = random.Random(4).sample(list(ordeal.FAULTS), len(ordeal.FAULTS))

    outcome = ordeal.run(rig, faults, seed=4, count=12, spec={"size": 16})

    assert set(outcome["faults"]) == set(ordeal.FAULTS)
    assert outcome["attempts"]["infrastructure"] > 0


def test_faults_under_cycles(rig):
    rig.start_dispatchers(
        "farm_workers.blender.renderer:CyclesRenderer", image_timeout=20, count=1, FARM_WORKERS="2"
    )

    outcome = ordeal.run(
        rig, ["kill_actor", "stop_database"], seed=5, count=2, spec={"size": 32, "quality": "draft"}
    )

    assert outcome["samples"] >= 3
