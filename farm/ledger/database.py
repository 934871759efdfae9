"""Connections and transactions. All that differs between SQLite and PostgreSQL is here."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite

from farm.accounting.rates import RateCard
from farm.errors import Conflict, Invalid, Unavailable

SCHEMA_REVISION = "0002"
_MIGRATION_LOCK = 0xFACEFA12


class Ledger:
    """A database, with the clock and the rate card that its records are written by."""

    def __init__(self, url: str, rates: RateCard, clock: Callable[[], float] = time.time) -> None:
        self.rates = rates
        self.clock = clock
        self._url = _parse(url)
        self._is_sqlite = self._url.get_backend_name() == "sqlite"
        self._engine = _sqlite_engine(self._url) if self._is_sqlite else _postgresql_engine(self._url)

    def close(self) -> None:
        self._engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """SQLite ignores row locks, so there a writer takes the whole database from the start."""
        return self._transaction("BEGIN IMMEDIATE")

    def migrate(self) -> None:
        """Bring the schema up to date. Any number of processes may do so at once."""
        with self._file_lock(), self.write() as connection:
            if not self._is_sqlite:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            found = _revision(connection)
            if found > SCHEMA_REVISION:
                raise Conflict(f"The ledger has schema {found}, from a later release. Upgrade facefarm.")
            if found < SCHEMA_REVISION:
                _upgrade(connection)

    def check(self) -> None:
        with self.read() as connection:
            if _revision(connection) < SCHEMA_REVISION:
                raise Unavailable("The ledger's schema is out of date. Run `farm migrate`.")

    def _file_lock(self) -> AbstractContextManager[object]:
        if not self._is_sqlite:
            return nullcontext()
        folder = Path(self._url.database or "").parent
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            return FileLock(f"{self._url.database}.lock").acquire()
        except OSError as error:
            raise Unavailable(f"The ledger cannot be kept in {folder}: {error.strerror}") from None

    @contextmanager
    def _transaction(self, sqlite_begin: str) -> Iterator[Connection]:
        driver = self._engine.dialect.loaded_dbapi
        try:
            with self._engine.begin() as connection:
                if self._is_sqlite:
                    connection.exec_driver_sql(sqlite_begin)
                yield connection
        except (exc.DBAPIError, exc.TimeoutError, driver.OperationalError) as error:
            if isinstance(error, exc.IntegrityError | exc.DataError):
                raise
            # The driver's own words name the host and the cause, and no password or parameter.
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise Unavailable(f"The database is unavailable: {cause}") from None


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert whole rows in the table's column order, by the driver's fastest route."""
    if not rows:
        return
    names = ", ".join(column.name for column in table.columns)
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(table.columns))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", list(rows))
        return
    driver: Any = connection.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = None
    if parsed and "@" in (parsed.host or ""):  # The driver would print the password's tail as the host.
        raise Invalid("FARM_DATABASE_URL has an @ in its user or password. Write it as %40.")
    if parsed and parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed and parsed.drivername == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed
    raise Invalid("FARM_DATABASE_URL must be postgresql://user:password@host/name or sqlite:///path.")


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        # A power cut may lose the last commits, whose files the next attempt then adopts.
        connection.execute("PRAGMA synchronous=NORMAL")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    arguments = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 30}
    engine = create_engine(
        url,
        connect_args={name: value for name, value in arguments.items() if name not in url.query},
        pool_pre_ping=True,
        max_overflow=15,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A frozen process must not hold a job's lock against the one that takes over.
        connection.execute("SET idle_in_transaction_session_timeout = '30s'")
        connection.commit()

    return engine


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")) or "")


def _upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and seldom needed.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "farm.ledger:migrations")
    command.upgrade(config, "head")
