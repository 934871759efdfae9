"""Exit codes, and the one place that turns a refusal into a message and a code."""

import sys
from enum import IntEnum
from typing import Any

import typer
from typer.core import TyperGroup


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    REFUSED = 2
    UNAVAILABLE = 3
    DENIED = 4
    PAUSED = 5
    INTERRUPTED = 130


MEANINGS = {
    Exit.OK: "Done.",
    Exit.FAILED: "The job failed or was cancelled, files are damaged, or a check failed.",
    Exit.REFUSED: "Bad input, no such job, or an action that does not fit its state. Nothing was changed.",
    Exit.UNAVAILABLE: "The server, the database, the store or a disk cannot be used just now.",
    Exit.DENIED: "The token is missing or wrong, or its role does not allow it.",
    Exit.PAUSED: "The job paused, at a budget or by request, before it ended.",
    Exit.INTERRUPTED: "Stopped with Ctrl-C. What was finished is kept.",
}


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, typer.TyperException, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            print("Stopped. What was finished is kept; run the same command to go on.", file=sys.stderr)
            raise typer.Exit(Exit.INTERRUPTED) from None
        except Exception as error:
            if (code := _code_of(error)) is None:
                raise
            from farm_api.cli.output import plain

            print(plain("\n".join(f"error: {line}" for line in str(error).splitlines())), file=sys.stderr)
            raise typer.Exit(code) from None


def _code_of(error: Exception) -> Exit | None:
    """None for an error that nobody foresaw, which keeps its traceback."""
    from farm.datasets.manifest import DatasetError
    from farm.errors import Conflict, FarmError, Invalid, NotFound, Unavailable
    from farm.spec.problems import SpecError
    from farm.store import StoreUnavailable
    from farm_api.messages import Forbidden, Unauthorized

    bad_path = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError)
    codes: list[tuple[tuple[type[Exception], ...], Exit]] = [
        ((SpecError, Invalid, NotFound, Conflict, DatasetError, *bad_path), Exit.REFUSED),
        ((Unavailable, StoreUnavailable, OSError), Exit.UNAVAILABLE),
        ((Unauthorized, Forbidden), Exit.DENIED),
        ((FarmError,), Exit.FAILED),
    ]
    return next((code for kinds, code in codes if isinstance(error, kinds)), None)
