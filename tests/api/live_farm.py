"""The real `farm serve`, by default with the fast renderer, and the real `farm` command."""

import os
import secrets
import sys
from contextlib import suppress

import httpx
from farm_api.client import Client

from tests.fake_renderer import Director
from tests.servers import ROOT, Server

FARM = [sys.executable, "-m", "farm_api"]


def fake_farm_environment(folder):
    return {
        "FARM_HOME": str(folder / "home"),
        "FARM_RENDERER": "tests.fake_renderer:FakeRenderer",
        "FARM_WORKERS": "2",
        "FARM_LEASE_SECONDS": "0.3",
        "FAKE_RENDERER_FOLDER": str(folder / "director"),
        "PYTHONPATH": str(ROOT),
    }


class LiveFarm(Server):
    def __init__(self, *options, **variables):
        super().__init__()
        self.options = options
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = secrets.token_hex(16)
        self.director = Director(self.folder / "director")
        self.variables = fake_farm_environment(self.folder) | {"FARM_TOKEN": self.token} | variables
        self.popen_options = {"env": os.environ | self.variables}
        self.http = self.http_with(self.token)
        self.client = Client(self.url, self.token)

    def command(self):
        return [*FARM, "serve", "--port", str(self.port), *self.options]

    def ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success
        return False

    def http_with(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def finished(self, **spec):
        return self.client.wait(self.client.submit({"size": 32} | spec).id, timeout=300)

    def __exit__(self, *_):
        self.stop()
        super().__exit__()
