import json

import pytest
from farm_api.cli import app
from typer.testing import CliRunner

from tests.api.live_farm import LiveFarm


@pytest.fixture(scope="module")
def live():
    """A server that renders."""
    with LiveFarm() as farm:
        yield farm


@pytest.fixture(scope="module")
def idle():
    """A server with no dispatcher, so that jobs stay as they were left."""
    with LiveFarm(
        "--no-dispatcher", FARM_METRICS_TOKEN="only-for-prometheus", FARM_LOG_LEVEL="debug"
    ) as farm:
        yield farm


@pytest.fixture
def farm(tmp_path, monkeypatch):
    """Runs a `farm` command in this process and in `tmp_path`. With --json it gives the parsed output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FARM_HOME", str(tmp_path / "home"))
    # The commands would point the process's logs at a stream that the runner then closes.
    monkeypatch.setattr("farm_workers.logs.configure", lambda settings: None)

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return run
