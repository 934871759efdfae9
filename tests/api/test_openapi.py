"""Schemathesis finds no server error and no breach of the OpenAPI document."""

import subprocess
import sys

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "ignored_auth",
]


def test_the_server_keeps_to_its_document(live, tmp_path):
    job = live.finished(count=2, labels=["depth"])
    # From here on without a dispatcher, so that the invented jobs are accepted and never rendered.
    live.stop()
    live.options = ["--no-dispatcher"]
    live.start()
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [[operations]]
        include-method = "GET"
        include-path-regex = "job_id"
        parameters = {{ "path.job_id" = "{job.id}" }}
        """
    )
    options = (
        "--phases fuzzing --max-examples 15 --seed 1 --generation-database none --suppress-health-check all"
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{live.url}/openapi.json", *options.split()]
    command += ["--checks", ",".join(CHECKS), "--header", f"Authorization: Bearer {live.token}"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr[-2000:]
    assert len(live.client.jobs().items) > 1
