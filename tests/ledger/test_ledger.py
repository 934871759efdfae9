import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from farm.errors import Conflict, Invalid, NotFound, Unavailable
from farm.ledger import leases, roster
from farm.ledger.database import SCHEMA_REVISION
from farm.ledger.tables import metadata
from farm.service import Farm
from farm.settings import Settings
from farm.spec.job import MAX_COUNT, JobSpec
from tests.servers import free_port


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    return Settings(home=tmp_path, database_url=url)


@pytest.fixture
def farm(settings):
    with Farm(settings) as farm:
        yield farm


def at_once(action, times=6):
    with ThreadPoolExecutor(times) as threads:
        return list(threads.map(action, range(times)))


def test_migrations_give_the_schema_even_when_they_race(settings):
    farms = at_once(lambda _: Farm(settings), 3)
    with farms[0].ledger.read() as connection:
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, metadata)) == (SCHEMA_REVISION, [])
    for farm in farms:
        farm.close()


def test_a_later_releases_ledger_is_refused(tmp_path):
    Farm(Settings(home=tmp_path)).close()
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="later release"):
        Farm(Settings(home=tmp_path))


def test_racing_dispatchers_never_lease_an_image_twice(farm):
    job = farm.submit(JobSpec(count=90)).id

    def drain(number):
        return list(iter(lambda: leases.grant(farm.ledger, job, f"w{number}", 4, 1, 10), None))

    assert sorted(i for granted in at_once(drain) for lease in granted for i in lease.indices) == list(
        range(90)
    )


def test_one_dispatcher_has_the_seat_until_it_falls_silent(farm):
    seated = at_once(lambda number: roster.take_seat(farm.ledger, "", str(number), 1000))
    assert sum(last_seen is not None for last_seen in seated) == 1

    later = farm.ledger.clock() + 1001
    farm.ledger.clock = lambda: later
    assert roster.take_seat(farm.ledger, "", "standby", 1000) == pytest.approx(later - 1001, abs=100)


def test_a_repeated_submit_makes_one_job(farm):
    made = at_once(lambda _: farm.submit(JobSpec(count=1), idempotency_key="k"))

    assert len({(job.id, job.spec["seed"]) for job in made}) == len(farm.jobs().items) == 1
    assert farm.submit(JobSpec(count=1), idempotency_key="k", owner="other").id != made[0].id
    with pytest.raises(Conflict, match="different spec"):
        farm.submit(JobSpec(count=2), idempotency_key="k")


def test_the_largest_job_is_one_row_and_seed_zero_is_a_seed(farm):
    job = farm.submit(JobSpec(count=MAX_COUNT, seed=0))
    assert (job.counts.pending, job.spec["seed"], job.waiting.reason) == (MAX_COUNT, 0, "no_dispatcher")
    assert farm.samples(job.id, state="pending").items == []
    assert farm.cancel(job.id).state == "cancelled"


def test_pages_give_every_job_once(farm):
    made = [farm.submit(JobSpec(count=1)).id for _ in range(5)]
    first = farm.jobs(limit=3)
    second = farm.jobs(limit=3, after=first.next)
    assert ([job.id for job in first.items + second.items], second.next) == (made[::-1], None)


@pytest.mark.parametrize("text", ["\0", "' OR 1=1", "9" * 40, "\ud800"])
def test_odd_ids_and_cursors_are_refused_plainly(farm, text):
    with pytest.raises(NotFound):
        farm.job(text)
    with pytest.raises(Invalid):
        farm.jobs(after=text)
    assert (farm.jobs(owner=text).items, farm.tokens.authenticate(text)) == ([], None)


def test_a_token_is_stored_hashed_and_can_be_revoked(tmp_path):
    with Farm(Settings(home=tmp_path)) as farm:
        secret = farm.tokens.create("ann", "submit").secret
        assert farm.tokens.authenticate(secret).name == "ann"
        farm.tokens.revoke("ann")
        assert farm.tokens.authenticate(secret) is None
        with pytest.raises(Conflict):
            farm.tokens.create("ann", "admin")
    assert secret.encode() not in (tmp_path / "ledger.db").read_bytes()


def test_an_at_sign_in_the_password_works_when_escaped_and_is_otherwise_explained(postgres, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE ROLE ann SUPERUSER LOGIN PASSWORD 'hunter@tail'")
    url = postgres_url.replace(f"{postgres.user}:{postgres.password}", "ann:hunter@tail")

    with pytest.raises(Invalid, match="%40") as refusal:
        Farm(Settings(database_url=url))
    assert "tail" not in str(refusal.value)
    with Farm(Settings(database_url=url.replace("@", "%40", 1))) as farm:
        assert farm.submit(JobSpec(count=1)).state == "queued"


def test_an_unreachable_database_is_named_without_its_password(tmp_path):
    settings = Settings(home=tmp_path, database_url=f"postgresql://farm:hunter2@127.0.0.1:{free_port()}/farm")
    with Farm(settings, migrate=False) as farm, pytest.raises(Unavailable, match=r"127\.0\.0\.1") as refusal:
        farm.overview()
    assert "hunter2" not in str(refusal.value)
