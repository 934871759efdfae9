"""Against a stand-in on this machine, with the routes and fields of Poly Haven's API."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.assets import files

HDRIS = {"red_hall": files.panorama((1, 0.2, 0.2)), "blue_bay": files.panorama((0.2, 0.2, 1))}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        server, (_, route, *rest) = self.server, self.path.partition("?")[0].split("/")
        server.seen.append((self.path, self.headers["Range"], self.headers["User-Agent"]))
        if route == "assets":
            listing = {"authors": {"Ann Lee": "All"}, "date_published": 1}
            unreleased = {"next_year": listing | {"date_published": 1e12}}
            popular = {slug: listing | {"download_count": len(slug) + (slug == "red_hall")} for slug in HDRIS}
            return self.answer(200, json.dumps(popular | unreleased).encode())
        data = HDRIS[rest[0]]
        if route == "files":
            file = {
                "url": f"{server.url}/dl/{rest[0]}",
                "size": len(data),
                "md5": hashlib.md5(data).hexdigest(),
            }
            return self.answer(200, json.dumps({"hdri": {"2k": {"hdr": file}}}).encode())
        fault = server.faults.pop(0) if server.faults else None
        if isinstance(fault, int):
            return self.answer(fault, b"")
        start = int((self.headers["Range"] or "bytes=0-")[6:-1])
        body = bytes(len(data) - start) if fault == "garbled" else data[start:]
        return self.answer(206 if start else 200, body, 100 if fault == "cut" else None)

    def answer(self, status, body, sent=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@pytest.fixture
def haven():
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.url, server.seen, server.faults = f"http://127.0.0.1:{server.server_port}", [], []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_download_goes_on_where_it_stopped(farm, haven):
    command = ("assets", "get", "polyhaven", "--api", haven.url)
    haven.faults += ["garbled", 429, None, "cut", 404]
    assert "Run the command again" in farm(*command, code=3).output
    assert [asset["name"] for asset in farm("assets", "list", "polyhaven", "--json")] == ["red_hall"]

    haven.seen.clear()
    assert "Powered by Poly Haven" in farm(*command).output

    assert [request[:2] for request in haven.seen] == [
        ("/assets?type=hdris", None),
        ("/files/blue_bay", None),
        ("/dl/blue_bay", "bytes=100-"),
    ]
    assert all(agent.startswith("Facefarm/") for _, _, agent in haven.seen)
    assets = farm("assets", "list", "polyhaven", "--json")
    assert [(a["name"], a["credit"], a["licence"]) for a in assets] == [
        (name, "Ann Lee, Poly Haven", "CC0-1.0") for name in sorted(HDRIS)
    ]
