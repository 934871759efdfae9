"""The administrator's token: given in the environment, or made at first start and kept under FARM_HOME."""

import ipaddress
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from farm.errors import Invalid
from farm.settings import Settings

MIN_EXPOSED_TOKEN = 16


def token_file(settings: Settings) -> Path:
    return settings.home / "token"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def server_token(settings: Settings, host: str) -> str:
    token = settings.token.get_secret_value().strip() if settings.token else _kept_token(token_file(settings))
    if not token:
        raise Invalid(
            f"The token is empty. Set FARM_TOKEN, or delete {token_file(settings)} to get a new one"
        )
    if len(token) < MIN_EXPOSED_TOKEN and not is_loopback(host):
        raise Invalid(f"To listen on {host}, FARM_TOKEN must have at least {MIN_EXPOSED_TOKEN} characters")
    return token


def client_token(settings: Settings, host: str) -> str | None:
    """The kept token belongs to the server on this machine, so it is sent to no other."""
    if settings.token:
        return settings.token.get_secret_value()
    path = token_file(settings)
    return path.read_text() if is_loopback(host) and path.exists() else None


def _kept_token(path: Path) -> str:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # A temporary file is private, and a link is whole and fails if another server was first.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=file, flush=True)
            path.hardlink_to(file.name)
    return path.read_text().strip()
