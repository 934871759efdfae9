"""A store in an S3 bucket. The endpoint and the keys come from boto3's usual `AWS_*` settings."""

import base64
import hashlib
import mimetypes
import os
import re
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import TYPE_CHECKING, Any

import boto3
import botocore.session
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.response import StreamingBody
from urllib3.exceptions import HTTPError

from farm.store.protocol import (
    CHUNK_BYTES,
    Entry,
    Missing,
    StoreUnavailable,
    checked_key,
    checked_prefix,
)

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_CONFIG = Config(
    signature_version="s3v4",
    connect_timeout=5,
    read_timeout=30,
    # An outage should reach the dispatcher soon: it does the long waiting, and says why.
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # Several S3 servers ignore or reject the newer checksums. All of them check Content-MD5.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_NO_KEYS = (
    "no credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
    "or AWS_EC2_METADATA_DISABLED=false to use this machine's instance role"
)


def _new_client() -> "S3Client":
    session = botocore.session.get_session()
    # Left alone, botocore asks the cloud's metadata address for keys, on a laptop too.
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
        session.get_component("credential_provider").remove("iam-role")
    client = boto3.Session(botocore_session=session).client("s3", config=_CONFIG)
    if session.get_credentials() is None:  # Not kept, so that keys which appear later are found.
        raise NoCredentialsError
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_content_md5)
    return client


def _add_content_md5(request: Any, **_: Any) -> None:
    """Some servers refuse a batch of deletes without it, and boto3 has no argument for it."""
    request.headers["Content-MD5"] = _md5(request.body)


def _md5(data: bytes) -> str:
    return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()


class _Connection:
    """One client a process, made on first use: its sockets must not cross a fork or a pickle."""

    def __init__(self) -> None:
        self._clients: dict[int, S3Client] = {}
        self._locks: dict[int, threading.Lock] = {}

    def __reduce__(self) -> tuple[type["_Connection"], tuple[()]]:
        return _Connection, ()

    def client(self) -> "S3Client":
        process = os.getpid()
        with self._locks.setdefault(process, threading.Lock()):
            if process not in self._clients:
                self._clients[process] = _new_client()
            return self._clients[process]


@dataclass(frozen=True)
class S3Store:
    bucket: str
    prefix: str = ""  # empty, or ending in a slash
    _connection: _Connection = field(default_factory=_Connection, compare=False, repr=False)

    @classmethod
    def from_url(cls, url: str) -> "S3Store":
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        if not re.fullmatch(r"[\w.-]{1,255}", bucket, re.ASCII):
            # The address is not repeated, as a likely mistake is a secret key in it.
            raise ValueError(
                "An S3 store is s3://bucket/prefix. "
                "The server goes in AWS_ENDPOINT_URL, the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        return cls(bucket).child(prefix) if prefix else cls(bucket)

    @property
    def url(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}".removesuffix("/")

    def child(self, prefix: str) -> "S3Store":
        return replace(self, prefix=f"{self.prefix}{checked_prefix(prefix)}/")

    def create(self, key: str, data: bytes) -> bool:
        return self._put(key, data, IfNoneMatch="*")

    def swap(self, key: str, old: bytes, new: bytes) -> bool:
        try:
            # An ETag is not always an MD5, so it has to be read together with the bytes.
            with self._client(key) as client:
                current = client.get_object(Bucket=self.bucket, Key=self._key(key))
                unchanged = current["Body"].read() == old
            return unchanged and self._put(key, new, IfMatch=current["ETag"])
        except Missing:
            return False

    def replace(self, key: str, data: bytes | Iterable[bytes]) -> None:
        if isinstance(data, bytes):
            self._put(key, data)
            return
        with self._client() as client, tempfile.TemporaryFile() as spool:
            spool.writelines(data)
            spool.seek(0)
            client.upload_fileobj(spool, self.bucket, self._key(key), {"ContentType": _content_type(key)})

    def get(self, key: str) -> bytes:
        return b"".join(self.stream(key))

    def stream(self, key: str, start: int = 0) -> Iterator[bytes]:
        if start and start >= self.size(key):
            return iter(())
        part: dict[str, Any] = {"Range": f"bytes={start}-"} if start else {}
        with self._client(key) as client:
            return self._chunks(client.get_object(Bucket=self.bucket, Key=self._key(key), **part)["Body"])

    def size(self, key: str) -> int:
        with self._client(key) as client:
            return client.head_object(Bucket=self.bucket, Key=self._key(key))["ContentLength"]

    def list(self, prefix: str = "") -> Iterator[Entry]:
        for key, size in self._objects((self.child(prefix) if prefix else self).prefix):
            if not key.endswith("/"):  # Consoles make such keys to stand for folders.
                yield Entry(key.removeprefix(self.prefix), size)

    def delete(self, key: str) -> None:
        with self._client() as client:
            client.delete_object(Bucket=self.bucket, Key=self._key(key))

    def delete_all(self, keys: Iterable[str]) -> int:
        count = 0
        for batch in batched(map(self._key, keys), 1000, strict=False):
            with self._client() as client:
                answer = client.delete_objects(
                    Bucket=self.bucket, Delete={"Objects": [{"Key": key} for key in batch], "Quiet": True}
                )
            if errors := answer.get("Errors"):
                raise self._unavailable(f"deleting {errors[0]['Key']} gave {errors[0]['Code']}")
            count += len(batch)
        return count

    def check(self) -> None:
        key = f".facefarm-check-{uuid.uuid4().hex}"
        self.create(key, bytes(4096))
        try:
            if self.create(key, b"second"):
                raise self._unavailable("the server ignores If-None-Match, so finished files aren't safe")
        finally:
            self.delete(key)

    def ensure_bucket(self) -> None:
        with self._client() as client:
            try:
                client.head_bucket(Bucket=self.bucket)
            except ClientError as error:
                if _code(error) != "404":
                    raise
                region = client.meta.region_name
                place: dict[str, Any] = {"CreateBucketConfiguration": {"LocationConstraint": region}}
                client.create_bucket(
                    Bucket=self.bucket, **({} if region in ("us-east-1", "aws-global") else place)
                )

    def _key(self, key: str) -> str:
        return self.prefix + checked_key(key)

    def _put(self, key: str, data: bytes, **condition: Any) -> bool:
        with self._client(key) as client:
            try:
                client.put_object(
                    Bucket=self.bucket,
                    Key=self._key(key),
                    Body=data,
                    ContentMD5=_md5(data),
                    ContentType=_content_type(key),
                    **condition,
                )
            except ClientError as error:
                if _code(error) != "PreconditionFailed":
                    raise
                return False
        return True

    def _chunks(self, body: StreamingBody) -> Iterator[bytes]:
        with self._client(), closing(body):
            yield from body.iter_chunks(CHUNK_BYTES)

    def _objects(self, prefix: str) -> Iterator[tuple[str, int]]:
        with self._client() as client:
            for page in client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=prefix):
                yield from ((item["Key"], item["Size"]) for item in page.get("Contents", ()))

    def _unavailable(self, cause: object) -> StoreUnavailable:
        return StoreUnavailable(f"Can't use {self.url}: {cause}")

    @contextmanager
    def _client(self, key: str | None = None) -> Iterator["S3Client"]:
        """The client, with its errors turned into the store's two."""
        try:
            yield self._connection.client()
        except ClientError as error:
            if key is not None and _code(error) in ("NoSuchKey", "404"):
                raise Missing(f"{self.url}/{key} does not exist") from None
            raise self._unavailable(error) from error
        except NoCredentialsError:
            raise self._unavailable(_NO_KEYS) from None
        except (BotoCoreError, Boto3Error, HTTPError, OSError) as error:
            raise self._unavailable(error) from error


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def _content_type(key: str) -> str:
    return mimetypes.guess_file_type(key)[0] or "application/octet-stream"
