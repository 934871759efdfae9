#!/usr/bin/env python3
"""Draws the Compose stack's secrets at its first start, and writes each in the form its readers want.

Each folder is a volume of its own, which only the services that need that secret mount.
"""

import json
import os
import secrets
import sys
from pathlib import Path


def write(path: Path, text: str, mode: int = 0o644) -> None:
    """Readable by all by default, because each image runs as another user."""
    draft = path.with_suffix(".draft")
    with draft.open("w") as file:
        draft.chmod(mode)
        print(text, end="", file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(path)


def kept(path: Path) -> str:
    if not path.exists():
        write(path, secrets.token_hex(24))
    return path.read_text()


def main(root: Path) -> None:
    for name in ("ray/token", "metrics/token", "grafana/password"):
        kept(root / name)
    write(root / "database/pgpass", f"*:*:*:farm:{kept(root / 'database/password')}\n", mode=0o600)

    secret_key = kept(root / "store/secret_key")
    write(
        root / "store/credentials",
        f"[default]\naws_access_key_id = facefarm\naws_secret_access_key = {secret_key}\n",
    )
    identity = {
        "name": "facefarm",
        "credentials": [{"accessKey": "facefarm", "secretKey": secret_key}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    write(root / "store/identities.json", json.dumps({"identities": [identity]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
