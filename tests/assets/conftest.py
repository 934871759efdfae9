import pytest

from tests.api.conftest import farm  # noqa: F401


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
