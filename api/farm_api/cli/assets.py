"""Commands for assets that users bring."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from farm_api.cli import options as o
from farm_api.cli.connection import connect
from farm_api.cli.exits import Exit

if TYPE_CHECKING:
    from farm.assets.views import Asset

app = typer.Typer()
assets = typer.Typer(
    help="Bring your own HDRIs, photos, skins, grooms, garments, faces, rigs and cameras.",
    no_args_is_help=True,
)
app.add_typer(assets, name="assets")

POLY_HAVEN = "https://api.polyhaven.com"
CollectionName = Annotated[str, Argument(metavar="COLLECTION", help="The collection's name.")]
_COLUMNS: dict[str, Any] = {
    "Id": lambda asset: asset.id[:12],
    "Name": lambda asset: f"{asset.collection}/{asset.name}" + " (retired)" * asset.retired,
    "Kind": lambda asset: asset.kind,
    "Holds": lambda asset: asset.summary,
    "Credit": lambda asset: asset.credit,
    "Licence": lambda asset: asset.licence,
}


def _files(paths: list[Path], kind: str | None = None) -> Iterator[Path]:
    """A folder stands for the files in it, unless it is one skin's maps or one rig."""
    for path in paths:
        if path.is_dir() and kind != "rig" and not (kind == "skin" and not any(path.glob("*.zip"))):
            yield from sorted(one for one in path.iterdir() if one.is_file() and not one.name.startswith("."))
        else:
            yield path


def _rig_files(folder: Path) -> list[Path]:
    """Those that a rig can use. Exporters put textures one folder down."""
    from farm.assets.kinds import PHOTOS, RIG_FILES, is_identity_shape

    own = [path for path in _files([folder]) if path.suffix.lower() in RIG_FILES]
    below = _files(sorted(one for one in folder.iterdir() if one.is_dir() and not one.name.startswith(".")))
    textures = [path for path in below if path.suffix.lower() in PHOTOS]
    return [path for path in own + textures if not is_identity_shape(path.name)]


def _read(path: Path, kind: str | None) -> tuple[str, bytes]:
    from farm.assets.views import MAX_UPLOAD_BYTES, TOO_LARGE
    from farm.errors import Invalid

    members = _rig_files(path) if kind == "rig" and path.is_dir() else list(_files([path]))
    if sum(member.stat().st_size for member in members) > MAX_UPLOAD_BYTES:
        raise Invalid(f"{path.name}: {TOO_LARGE}")
    if not path.is_dir():
        return path.name, path.read_bytes()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
        for member in members:
            archive.write(member, member.relative_to(path))
    return f"{path.resolve().name}.zip", buffer.getvalue()


@assets.command()
def add(
    files: Annotated[list[Path], Argument(metavar="FILE...", exists=True, help="Files, or folders of them.")],
    collection: Annotated[
        str | None, Option("--collection", "--to", "-c", help="By default, one named after each file's kind.")
    ] = None,
    kind: Annotated[
        str | None,
        Option(
            help="hdri, background, skin, hair, beard, top, headwear, facewear, eyewear, expression, identity, "
            "rig or camera. By default the collection's, or else what the suffix stands for."
        ),
    ] = None,
    credit: Annotated[str, Option(help="Who made them, for the manifest.")] = "",
    licence: Annotated[str, Option("--licence", "--license", help="Their terms, as in CC0-1.0.")] = "",
    projection: Annotated[
        Literal["angular", "mirror_ball"], Option(help="How a square light probe is laid out.")
    ] = "angular",
    as_recorded: Annotated[
        bool, Option("--as-recorded", help="Leave the resting face in a recording.")
    ] = False,
    unit: Annotated[
        str | None,
        Option(
            help="A rig's: metres, decimetres, inches, centimetres or millimetres. By default, what fits a face."
        ),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Check files and add them to a collection. One that is refused does not stop the rest."""
    from farm.assets.kinds import kind_of
    from farm.assets.views import Upload
    from farm.errors import Conflict, Invalid
    from farm.spec.loading import validate
    from farm_api.cli import output
    from farm_api.paging import every

    told = {"kind": kind, "credit": credit, "licence": licence, "projection": projection, "unit": unit}
    upload = validate(Upload, told | {"as_recorded": as_recorded, "filename": ""})
    added: list[Asset] = []
    refused = 0
    with connect() as farm:
        known = {one.name: one.kind for one in every(farm.assets.collections)}
        asked = upload.kind or known.get(collection or "")
        for path in _files(files, asked):
            try:
                name, data = _read(path, asked)
                name = output.plain(" ".join(name.encode(errors="replace").decode().split()))
                into = collection or kind_of(name, asked)
                added.append(farm.assets.add(into, data, upload.model_copy(update={"filename": name})))
            except (Invalid, Conflict) as error:
                refused += 1
                output.note(f"error: {error}")
    if added or as_json:
        output.listing(added, as_json, _COLUMNS)
    elif not refused:
        raise Invalid("There are no files to add.")
    if refused:
        raise typer.Exit(Exit.FAILED if added else Exit.REFUSED)


@assets.command("list")
def list_assets(
    collection: Annotated[
        str | None, Argument(metavar="[COLLECTION]", help="List this one's assets.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """List the collections, or the assets in one."""
    from farm_api.cli import output
    from farm_api.paging import every

    with connect() as farm:
        if collection:
            found = sorted(every(farm.assets.page, collection), key=lambda asset: asset.name)
            return output.listing(found, as_json, _COLUMNS)
        return output.listing(
            every(farm.assets.collections),
            as_json,
            {
                "Name": lambda one: one.name,
                "Kind": lambda one: one.kind,
                "Assets": lambda one: one.assets,
                "Size": lambda one: output.size(one.bytes),
                "Owner": lambda one: one.owner,
            },
        )


@assets.command()
def preview(
    collection: CollectionName,
    out: Annotated[Path | None, Option(help="The image to write. By default COLLECTION.jpg.")] = None,
    count: Annotated[int, Option(min=1, max=400, help="The most assets to show.")] = 48,
) -> None:
    """Write a contact sheet of a collection's thumbnails."""
    import numpy as np
    from PIL import Image, ImageOps

    from farm.datasets.preview import Tile, contact_sheet
    from farm_api.cli import output

    out = out or Path(f"{collection}.jpg")
    if out.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise typer.BadParameter("--out must end in .jpg or .png.")
    with connect() as farm:
        tiles = []
        for asset in farm.assets.page(collection, limit=count).items:
            image = Image.open(io.BytesIO(farm.assets.thumbnail(collection, asset.id)))
            tiles.append(Tile(np.array(ImageOps.pad(image, (256, 256))), caption=asset.name))
    contact_sheet(tiles, overlay="none").save(out)
    output.say(str(out))


@assets.command()
def remove(
    collection: CollectionName,
    names: Annotated[list[str] | None, Argument(metavar="[ASSET]...", help="Names, or ids.")] = None,
    everything: Annotated[bool, Option("--all", help="The whole collection.")] = False,
    retire: Annotated[
        bool, Option("--retire", help="Keep them for their jobs, and out of new ones.")
    ] = False,
) -> None:
    """Delete assets that no job uses."""
    from farm_api.cli import output
    from farm_api.paging import every

    if everything == bool(names):
        raise typer.BadParameter("Give either assets or --all.")
    with connect() as farm:
        for name in names or [asset.id for asset in every(farm.assets.page, collection)]:
            asset = farm.assets.remove(collection, name, retire=retire)
            output.say(f"{collection}/{asset.name} {'retired' if retire else 'deleted'}")


@assets.command()
def get(
    source: Annotated[Literal["polyhaven"], Argument(help="Poly Haven, whose HDRIs are all CC0.")],
    collection: Annotated[str, Option("--collection", "--to", "-c", help="Where they go.")] = "polyhaven",
    count: Annotated[
        int, Option("--count", "-n", min=0, help="How many, most popular first; 0 is all.")
    ] = 50,
    category: Annotated[str | None, Option(help="Only those in this category of the site's.")] = None,
    resolution: Annotated[Literal["1k", "2k"], Option(help="2k gives sharper backgrounds.")] = "2k",
    api: Annotated[str, Option(metavar="URL", help="The API's address.")] = POLY_HAVEN,
) -> None:
    """Download HDRIs into a collection. Run it again to go on where it stopped."""
    from itertools import islice

    from farm.assets.polyhaven import LICENCE, PolyHaven
    from farm.assets.views import Upload
    from farm.errors import Invalid
    from farm.settings import load_settings
    from farm_api.cli import output
    from farm_api.paging import every

    folder, added, skipped = load_settings().home / "downloads", 0, 0
    output.note("Powered by Poly Haven (polyhaven.com)")
    with connect() as farm, PolyHaven(api) as haven:
        exists = any(one.name == collection for one in every(farm.assets.collections))
        have = {asset.name for asset in every(farm.assets.page, collection)} if exists else set()
        offers = list(islice(haven.offers(category), count or None))
        if not offers:
            raise Invalid("Poly Haven has no HDRIs in that category.")
        for offer in offers:
            if offer.slug in have:
                continue
            if (path := haven.download(offer.slug, resolution, folder)) is None:
                output.note(f"{offer.slug} is not offered at {resolution}")
                skipped += 1
                continue
            credit = output.plain(" ".join(offer.credit.split()))[-500:]
            upload = Upload(filename=f"{offer.slug}.hdr", kind="hdri", credit=credit, licence=LICENCE)
            farm.assets.add(collection, path.read_bytes(), upload)
            path.unlink()
            added += 1
            output.note(f"{offer.slug}, by {credit}")
    output.say(f"{collection}: {added} HDRIs added, {len(offers) - added - skipped} there already")


@assets.command()
def template(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path("template"),
) -> None:
    """Write the mesh and the UV layout on which skins, grooms and garments are made."""
    from farm.assets.template_kit import write_kit
    from farm_api.cli import output

    for path in write_kit(out):
        output.say(str(path))


@assets.command()
def register(
    heads: Annotated[
        list[Path], Argument(metavar="HEAD...", exists=True, dir_okay=False, help="OBJ, PLY or STL files.")
    ],
    landmarks: Annotated[
        Path | None,
        Option(help="68 vertex numbers from 0, or 68 rows of x y z. By default HEAD.txt beside each head."),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path("registered"),
) -> None:
    """Bring heads in another topology onto the template, from their 68 landmarks."""
    from farm.assets import registration
    from farm.assets.template_kit import head_obj
    from farm.errors import Invalid
    from farm_api.cli import output

    targets = [out / f"{head.stem}.obj" for head in heads]
    if len({path.resolve() for path in targets} - {head.resolve() for head in heads}) < len(heads):
        raise Invalid(f"In {out}, the results would overwrite the heads or one another.")
    out.mkdir(parents=True, exist_ok=True)
    for head, target in zip(heads, targets, strict=True):
        vertices, triangles = registration.read_head(head)
        points = registration.read_landmarks(landmarks or head.with_suffix(".txt"), vertices)
        try:
            fit = registration.register(vertices, triangles, points)
        except Invalid as error:
            raise Invalid(f"{head}: {error}") from None
        target.write_text(head_obj(fit.vertices))
        output.say(
            f"{target}: read in {fit.unit}; {fit.covered:.0%} of the head found the scan, "
            f"at a median of {fit.gap * 1000:.2f} mm"
        )


@assets.command()
def fit_identity(
    scans: Annotated[
        list[Path],
        Argument(metavar="SCAN...", exists=True, help="OBJ files on the template, or folders of them."),
    ],
    out: Annotated[Path, Option(help="The basis to write, for `farm assets add`.")] = Path("identity.npz"),
    shapes: Annotated[int, Option(min=1, max=300, help="The most shapes to keep.")] = 50,
) -> None:
    """Learn an identity basis and its distribution from registered scans."""
    from farm.assets import identity_basis
    from farm.assets.stored import pack
    from farm_api.cli import output

    if out.suffix != ".npz":
        raise typer.BadParameter("--out must end in .npz.")
    paths = [path for scan in scans for path in (sorted(scan.glob("*.obj")) if scan.is_dir() else [scan])]
    basis = identity_basis.fit_identity([identity_basis.read_scan(path) for path in paths], shapes)
    out.write_bytes(pack({"mean": basis.mean, "shapes": basis.shapes}))
    output.say(
        f"{out}: {len(basis.shapes)} shapes explain {basis.explained:.1%} of the variance of {len(paths)} "
        f"scans, and leave {basis.residual * 1000:.2f} mm RMS"
    )
