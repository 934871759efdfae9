import pytest
from farm_workers.blender.renderer import CyclesRenderer


@pytest.fixture(scope="session")
def renderer():
    return CyclesRenderer(gpu=False, threads=2)


@pytest.fixture(scope="session")
def tracer(renderer):
    return renderer.tracer
