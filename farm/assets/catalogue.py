"""The farm's collections: adding, listing and removing assets, and pinning them for a job."""

import threading
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, delete, func, select, update

from farm.assets import stored
from farm.assets.stored import Contents, Member, Snapshot
from farm.assets.views import MAX_UPLOAD_BYTES, TOO_LARGE, Asset, Collection, Upload
from farm.datasets.codecs import decode_npz
from farm.errors import Conflict, Invalid, NotFound
from farm.ledger import holds
from farm.ledger.database import Ledger, upsert
from farm.ledger.paging import moment, page, text_after
from farm.ledger.tables import assets, snapshots
from farm.spec.assets import BUILTIN, AssetsSpec, collection_name
from farm.spec.dataset import DatasetSpec
from farm.store import Missing, Store
from farm.views import Page

_converting = threading.Semaphore(2)  # A large HDRI takes a gigabyte on the way.


class Catalogue:
    def __init__(self, ledger: Ledger, root: Store) -> None:
        self._ledger, self.store = ledger, root.child(stored.FOLDER)

    def add(self, collection: str, data: bytes, upload: Upload, *, owner: str = "local") -> Asset:
        """Adding the same content again mends its stored copy, and takes any new name, credit and licence."""
        from farm.assets.reading import convert  # Its libraries are slow to import.

        _check_name(collection)
        if len(data) > MAX_UPLOAD_BYTES:
            raise Invalid(TOO_LARGE)
        known = self.collection(collection)
        _check_kind(known, upload.kind)
        with _converting:
            kind, converted = convert(data, upload, upload.kind or (known.kind if known else None))
        packed = stored.pack(converted.arrays)
        digest = stored.content_hash(packed)
        files = {stored.content_key(digest): packed, stored.thumbnail_key(digest): converted.thumbnail}
        for key, content in files.items():
            self.store.replace(key, content)

        told = {"name": PureWindowsPath(upload.filename).stem[:200], "summary": converted.summary[:500]}
        changes: dict[str, Any] = told | {"retired": False}
        changes |= {name: text for name in ("credit", "licence") if (text := getattr(upload, name).strip())}
        with self._ledger.write() as connection:
            holds.lock(connection)
            known = next(iter(_collections(connection, assets.c.collection == collection)), None)
            _check_kind(known, kind)
            for key, content in files.items():
                try:
                    self.store.size(key)
                except Missing:  # A removal of the same content came in between.
                    self.store.replace(key, content)
            row = {"collection": collection, "id": digest, "kind": kind, "credit": "", "licence": ""}
            row |= {"owner": known.owner if known else owner}
            connection.execute(
                upsert(connection, assets).on_conflict_do_update(
                    index_elements=["collection", "id"], set_=changes
                ),
                row | changes | {"bytes": len(packed), "created_at": self._ledger.clock()},
            )
            return _one(connection, collection, digest)

    def collection(self, name: str) -> Collection | None:
        with self._ledger.read() as connection:
            return next(iter(_collections(connection, assets.c.collection == name)), None)

    def collections(self, *, after: str | None = None, limit: int = 100) -> Page[Collection]:
        with self._ledger.read() as connection:
            found = _collections(connection, assets.c.collection > text_after(after), limit + 1)
        return page(found, limit, [collection.name for collection in found])

    def page(self, collection: str, *, after: str | None = None, limit: int = 100) -> Page[Asset]:
        with self._ledger.read() as connection:
            found = _assets(connection, collection, assets.c.id > text_after(after), limit + 1)
        if not found and not self.collection(collection):
            raise NotFound(f"There is no collection named {collection[:64]!r}.")
        return page(found, limit, [asset.id for asset in found])

    def thumbnail(self, collection: str, asset: str) -> bytes:
        with self._ledger.read() as connection:
            found = _one(connection, collection, asset)
        with suppress(Missing):
            return self.store.get(stored.thumbnail_key(found.id))
        raise NotFound(f"The thumbnail of {found.name} is missing from the store. Add the file again.")

    def remove(self, collection: str, asset: str, *, retire: bool = False) -> Asset:
        """`asset` is a name, an id or an id's start. A retired one is kept, and drawn by no new job."""
        with self._ledger.write() as connection:
            holds.lock(connection)
            found = _one(connection, collection, asset)
            this = (assets.c.collection == collection) & (assets.c.id == found.id)
            if retire:
                connection.execute(update(assets).where(this).values(retired=True))
                return found.model_copy(update={"retired": True})
            if users := holds.holders(connection, collection, found.id):
                raise Conflict(
                    f"{collection}/{found.name} is used by job {', '.join(users[:5])}"
                    f"{' and others' * (len(users) > 5)}. Delete those jobs first, or retire the asset "
                    "(`--retire`), which keeps it for them and out of new jobs."
                )
            connection.execute(delete(assets).where(this))
        # Only once the row is gone for good, so that none is ever left without its file.
        with self._ledger.write() as connection:
            holds.lock(connection)
            if not connection.scalar(select(assets.c.id).where(assets.c.id == found.id).limit(1)):
                self.store.delete(stored.content_key(found.id))
                self.store.delete(stored.thumbnail_key(found.id))
        return found

    def snapshot(self, spec: AssetsSpec) -> Snapshot:
        """What a job would draw from. It changes nothing."""
        with self._ledger.read() as connection:
            return holds.snapshot(connection, spec.snapshot or "") or _take_snapshot(connection, spec)

    def load(self, asset_id: str) -> stored.Arrays:
        with suppress(Missing):
            if stored.content_hash(data := self.store.get(stored.content_key(asset_id))) == asset_id:
                return decode_npz(data)
        raise Conflict(
            f"The asset {asset_id[:12]} is missing from the store, or damaged there. Add it again."
        )

    def pin[Spec: DatasetSpec](self, spec: Spec) -> Spec:
        """The spec with a snapshot of its collections, which is then in the ledger and the store."""
        if spec.assets is None:
            return spec
        if not any(spec.assets.named()):
            return spec.with_snapshot(None)
        wanted = spec.assets.snapshot
        with self._ledger.read() as connection:
            known = connection.scalar(select(snapshots.c.document).where(snapshots.c.digest == wanted))
            document = known or _take_snapshot(connection, spec.assets).model_dump_json()
        snapshot = Snapshot.model_validate_json(document)
        digest = stored.content_hash(document.encode())
        if wanted and digest != wanted:
            raise Conflict(
                "assets.snapshot: this farm's collections differ from those that were recorded. Add the same "
                "files under the names, credits and licences in the dataset's manifest, or leave `snapshot` "
                "out to make a new dataset."
            )
        for kind, name in spec.assets.named():
            if name not in snapshot.collections or snapshot.collections[name].kind != kind:
                raise Invalid(f"assets.{kind}: the snapshot has no such {name!r}. Leave `snapshot` out.")
        self.store.replace(stored.content_key(digest), document.encode())
        with self._ledger.write() as connection:
            statement = upsert(connection, snapshots).on_conflict_do_update(
                index_elements=["digest"], set_={"store": self.store.url}
            )
            connection.execute(statement, {"digest": digest, "document": document, "store": self.store.url})
        return spec.with_snapshot(digest)


def _check_name(collection: str) -> None:
    try:
        collection_name(collection)
    except ValueError as error:
        raise Invalid(f"{collection[:80]!r}: {error}") from None
    if collection == BUILTIN:
        raise Invalid(f"The name {BUILTIN} stands for the generator's own assets. Choose another.")


def _check_kind(known: Collection | None, kind: str | None) -> None:
    if known and kind and known.kind != kind:
        raise Conflict(
            f"The collection {known.name} holds the kind {known.kind}, not {kind}. Choose another."
        )


def _collections(connection: Connection, which: ColumnElement[bool], limit: int = 1) -> list[Collection]:
    columns = assets.c
    query = select(
        columns.collection.label("name"),
        func.min(columns.kind).label("kind"),
        func.min(columns.owner).label("owner"),
        func.sum(case((columns.retired, 0), else_=1)).label("assets"),
        func.sum(columns.bytes).label("bytes"),
    )
    query = query.where(which).group_by(columns.collection).order_by(columns.collection).limit(limit)
    return [Collection(**row) for row in connection.execute(query).mappings()]


def _assets(
    connection: Connection, collection: str, which: ColumnElement[bool], limit: int | None
) -> list[Asset]:
    query = select(assets).where(assets.c.collection == collection, which).order_by(assets.c.id).limit(limit)
    rows = connection.execute(query).mappings()
    return [Asset.model_validate({**row, "created_at": moment(row["created_at"])}) for row in rows]


def _one(connection: Connection, collection: str, asset: str) -> Asset:
    which = assets.c.name == asset
    if len(asset) >= 8:
        which |= assets.c.id.startswith(asset, autoescape=True)
    found = _assets(connection, collection, which, 2)
    if not found:
        raise NotFound(f"There is no asset {asset[:200]!r} in a collection named {collection[:64]!r}.")
    if len(found) > 1:
        raise Invalid(f"Several assets in {collection} are called {asset!r}. Give an id.")
    return found[0]


def _take_snapshot(connection: Connection, spec: AssetsSpec) -> Snapshot:
    collections = {}
    for kind, name in sorted(spec.named(), key=lambda pair: pair[1]):
        found = _assets(connection, name, ~assets.c.retired, None)
        if not found:
            others = [one.name for one in _collections(connection, assets.c.kind == kind, 8) if one.assets]
            hint = f"There is {', '.join(others)}." if others else "`farm assets add` makes one."
            raise Invalid(f"assets.{kind}: this farm has no collection named {name!r} to draw from. {hint}")
        if found[0].kind != kind:
            raise Invalid(f"assets.{kind}: the collection {name} holds the kind {found[0].kind}.")
        members = [Member.model_validate(vars(asset)) for asset in sorted(found, key=lambda asset: asset.id)]
        collections[name] = Contents(kind=kind, members=members)
    return Snapshot(collections=collections)
