"""Keeps tests off the user's own farm and cloud account, and lends them real servers."""

import os
import signal
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import Postgres, SeaweedFS

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_configure(config):
    home = tempfile.TemporaryDirectory(prefix="facefarm-home-", ignore_cleanup_errors=True)
    config.add_cleanup(home.cleanup)
    for name in [name for name in os.environ if name.startswith(("FARM_", "AWS_")) or name == "RAY_ADDRESS"]:
        del os.environ[name]
    os.environ.update(
        FARM_HOME=home.name,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        # A test that forgets the `s3` fixture must not reach Amazon.
        AWS_ENDPOINT_URL="http://127.0.0.1:0",
    )


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    with SeaweedFS() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The running server, even if an earlier test left it stopped."""
    postgres_server.start()
    return postgres_server


@pytest.fixture
def s3(s3_server):
    """The running server, with its `AWS_*` settings in the environment."""
    s3_server.start()
    return s3_server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture
def s3_url(s3):
    return s3.new_url()


@pytest.fixture(params=["folder", "s3"])
def store_url(request, tmp_path):
    """An empty store of each kind."""
    return request.getfixturevalue("s3_url") if request.param == "s3" else str(tmp_path / "store")


def pytest_sessionstart():
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
