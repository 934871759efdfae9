import pytest

from farm.datasets.reader import Dataset
from farm.tracking.examples import load_examples
from farm.tracking.model import save_model
from farm.tracking.recipe import Recipe
from farm.tracking.training import train
from tests.tracking import puppet


@pytest.fixture(scope="session")
def design(tmp_path_factory):
    return puppet.write_dataset(tmp_path_factory.mktemp("design"), puppet.design())


@pytest.fixture(scope="session")
def model(design):
    return train(load_examples([Dataset(design)]), Recipe(ferns=100, points=400))


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    save_model(model, path := tmp_path_factory.mktemp("model") / "tracker.npz")
    return path
