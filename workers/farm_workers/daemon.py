"""The dispatcher's process. Ray takes over signals and may end its driver, so it gets a process to itself.

Its orders are one line of JSON on standard input. When that closes, its parent is dead, and it ends too.
"""

import json
import os
import pkgutil
import shutil
import signal
import sys
import threading
from contextlib import chdir
from pathlib import Path
from typing import NoReturn

import structlog

from farm.dispatch.duty import Duty
from farm.dispatch.pool import Pool
from farm.ledger.database import Ledger
from farm.settings import Settings
from farm_workers import logs, ray_start
from farm_workers.supervisor import end_session


def main() -> NoReturn:
    orders = json.loads(sys.stdin.readline())
    settings, scratch = Settings.model_validate(orders["settings"]), Path(orders["scratch"])
    logs.configure(settings)
    duty = Duty(Ledger(settings.ledger_url, settings.rates), settings, orders["scope"])

    def leave(status: int) -> NoReturn:
        end_session(os.getpid())
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(status)

    def outlive_no_parent() -> None:
        while os.read(0, 1):
            pass
        leave(1)

    def handle_signals() -> None:
        signal.signal(signal.SIGTERM, lambda *_: duty.stop(settings.drain_seconds))
        signal.signal(signal.SIGINT, lambda *_: duty.stop(0))

    def open_pool() -> Pool:
        cpus = settings.workers and settings.workers * settings.threads
        # Ray puts this folder first on its workers' import path, where a user's `random.py` must not be.
        with chdir(scratch):
            ray_start.connect(settings.ray_address, scratch, cpus)
        handle_signals()  # Ray has replaced them.
        from farm_workers.pool import RayPool

        return RayPool(
            settings, pkgutil.resolve_name(orders["worker"]), None if settings.ray_address else str(scratch)
        )

    threading.Thread(target=outlive_no_parent, daemon=True).start()
    handle_signals()
    try:
        duty.run(open_pool)
    except Exception:
        structlog.get_logger().exception("the dispatcher failed")
        leave(1)
    leave(0)


if __name__ == "__main__":
    main()
