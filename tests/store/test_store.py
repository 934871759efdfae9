import errno
import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from farm.store import Entry, Missing, StoreUnavailable, open_store
from tests.servers import free_port


@pytest.fixture
def store(store_url):
    return open_store(store_url)


def test_create_never_overwrites(store):
    assert store.create("a/b.txt", b"first")
    assert not store.create("a/b.txt", b"second")
    assert store.get("a/b.txt") == b"first"
    assert list(store.list()) == [Entry("a/b.txt", 5)]


def test_one_of_several_racing_writers_wins(store):
    with ThreadPoolExecutor(3) as threads:
        won = list(threads.map(lambda writer: store.create("a", bytes([writer]) * 50_000), range(3)))
    assert sum(won) == 1
    assert store.get("a") == bytes([won.index(True)]) * 50_000


def test_swap_needs_the_old_content(store):
    assert not store.swap("a", b"old", b"new")
    store.create("a", b"old")
    assert store.swap("a", b"old", b"new")
    assert not store.swap("a", b"old", b"late")
    assert store.get("a") == b"new"


def test_streams_both_ways(store):
    chunks = [bytes([n]) * 1_000_000 for n in range(10)]  # Enough for a multipart upload.
    store.replace("big", b"small")
    store.replace("big", iter(chunks))
    assert store.size("big") == 10_000_000
    assert b"".join(store.stream("big")) == b"".join(chunks)
    assert b"".join(store.stream("big", 8_999_999)) == b"\x08" + chunks[9]
    assert list(store.stream("big", 10_000_000)) == []


def test_an_interrupted_replace_keeps_the_old_file(store):
    def chunks():
        yield b"half"
        raise KeyboardInterrupt

    store.replace("a", b"whole")
    with pytest.raises(KeyboardInterrupt):
        store.replace("a", chunks())
    assert store.get("a") == b"whole"


@pytest.mark.parametrize("read", ["get", "stream", "size"])
def test_a_missing_file_is_no_outage(store, read):
    with pytest.raises(Missing):
        getattr(store, read)("nothing")


def test_deleting_what_a_prefix_lists_spares_its_neighbours(store):
    for key in ("jobs/1/a", "jobs/1/deep/b", "jobs/10/a"):
        store.create(key, b"x")
    assert {entry.key for entry in store.list("jobs/1")} == {"jobs/1/a", "jobs/1/deep/b"}
    for left in (2, 0):
        assert store.delete_all(entry.key for entry in store.list("jobs/1")) == left
        store.delete("nothing")
    store.check()
    assert [entry.key for entry in store.list()] == ["jobs/10/a"]
    assert open_store(store.child("jobs/10").url).get("a") == b"x"


def test_a_bucket_deletes_a_thousand_files_a_request(s3_url):
    store, requests = open_store(s3_url), []
    for key in ("0", "1000", "kept"):
        store.create(key, b"x")
    store._connection.client().meta.events.register(
        "before-send", lambda request, **_: requests.append(request)
    )
    assert (store.delete_all(map(str, range(1001))), len(requests)) == (1001, 2)
    assert all("Content-MD5" in request.headers for request in requests)
    assert [entry.key for entry in store.list()] == ["kept"]


@pytest.mark.parametrize("key", ["", "../a", "/a", "a/../../b", "a//b", "a\\b"])
def test_keys_stay_inside(store, key):
    for call in (store.get, store.child, lambda key: store.delete_all([key])):
        with pytest.raises(ValueError, match="within the store"):
            call(key)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_works_after_a_pickle_and_a_fork(store):
    store.create("a", b"x")
    assert pickle.loads(pickle.dumps(store)).get("a") == b"x"
    child = multiprocessing.get_context("fork").Process(target=store.create, args=("b", b"y"))
    child.start()
    child.join()
    assert store.get("b") == b"y"


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_full_disk_is_an_outage_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(StoreUnavailable, match="disk is full"):
        open_store(tmp_path).create("a", b"x")
    assert list(tmp_path.iterdir()) == []


def test_a_drive_without_hard_links(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "hardlink_to", failing(errno.EPERM))
    store = open_store(tmp_path.as_uri())
    assert [store.create("a", b"first"), store.create("a", b"second")] == [True, False]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


@pytest.mark.parametrize("setting", ["AWS_ENDPOINT_URL", "AWS_SECRET_ACCESS_KEY"])
def test_a_dead_server_or_a_wrong_key_is_an_outage(s3_url, monkeypatch, setting):
    monkeypatch.setenv(setting, f"http://127.0.0.1:{free_port()}")
    with pytest.raises(StoreUnavailable, match=s3_url):
        open_store(s3_url).get("a")


def test_makes_its_bucket_when_asked(s3):
    store = open_store("s3://made-on-request/faces")
    with pytest.raises(StoreUnavailable, match="NoSuchBucket"):
        list(store.list())
    store.ensure_bucket()
    store.ensure_bucket()
    assert list(store.list()) == []


@pytest.mark.parametrize(("disabled", "asked"), [(None, False), ("false", True)])
def test_the_metadata_service_is_asked_only_on_request(monkeypatch, disabled, asked):
    calls = []
    monkeypatch.setattr("botocore.credentials.InstanceMetadataProvider.load", lambda _: calls.append(1))
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:0")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
        monkeypatch.delenv(name, raising=False)
    if disabled:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", disabled)
    with pytest.raises(StoreUnavailable, match="AWS_ACCESS_KEY_ID"):
        open_store("s3://bucket").get("a")
    assert bool(calls) == asked


@pytest.mark.parametrize("url", ["gs://bucket", "s3://", "s3://key:hunter2@host/bucket"])
def test_a_wrong_address_is_explained_without_repeating_it(url):
    with pytest.raises(ValueError, match="s3://bucket/prefix") as refusal:
        open_store(url)
    assert "hunter2" not in str(refusal.value)
