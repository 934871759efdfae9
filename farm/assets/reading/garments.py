"""glTF garments and accessories, made on the template."""

import io
from typing import Any

import numpy as np
import trimesh
from scipy.spatial import KDTree

from farm.assets import thumbnails
from farm.assets.reading.common import Converted, Source, decoding
from farm.assets.reading.gltf import MOST_NODES, split_gltf
from farm.assets.reading.images import srgb_pixels
from farm.assets.stored import Arrays
from farm.errors import Invalid
from farm.faces.template import template
from farm.geometry.arrays import Floats, Ints
from farm.geometry.colour import to_linear
from farm.geometry.meshes import area_vectors, join

MOST_TRIANGLES, MOST_PARTS = 300_000, 64
TEXTURE_SIDE = 1024
# A height in metres on the template that each kind must come near, and where that is.
WORN_AT = {
    "top": (-0.4, -0.14, "torso"),
    "headwear": (-0.02, 0.13, "head"),
    "facewear": (-0.13, 0.06, "face"),
    "eyewear": (-0.03, 0.04, "eyes"),
}


def _check_document(document: dict[str, Any]) -> None:
    for entry in document.get("buffers", []) + document.get("images", []):
        if not entry.get("uri", "data:").startswith("data:"):
            raise Invalid(f"it refers to another file, {entry['uri'][:60]!r}. Export it as one .glb")
    accessors, nodes = document.get("accessors", []), document.get("nodes", [])
    sizes = [abs(accessor["count"]) for accessor in accessors]
    viewed = sum(abs(view["byteLength"]) for view in document.get("bufferViews", []))
    parts = [part for mesh in document.get("meshes", []) for part in mesh["primitives"]]
    if sum(sizes) > 30 * MOST_TRIANGLES or viewed > 1 << 29 or len(nodes) > MOST_NODES:
        raise Invalid(f"it is too large: the most is {MOST_TRIANGLES:,} triangles in {MOST_NODES:,} nodes")
    if len(parts) > MOST_PARTS:
        raise Invalid(f"it has {len(parts)} parts, and the most is {MOST_PARTS}. Join them")


def _material(document: dict[str, Any], primitive: dict[str, Any]) -> dict[str, Any]:
    return document["materials"][primitive["material"]] if "material" in primitive else {}


def _load(source: Source) -> list[tuple[Any, Floats, dict[str, Any]]]:
    """Each mesh in the scene, with its placing and its material as the file has it."""
    data, binary = source.data, source.data.startswith(b"glTF")
    document, _ = split_gltf(data)
    _check_document(document)
    load: Any = trimesh.load_scene
    # An empty table stands where the library would look for other files.
    scene = load(io.BytesIO(data), file_type="glb" if binary else "gltf", resolver={}, process=False)
    # The library keeps the file's order, and leaves out line loops, line strips and fans.
    primitives = [part for mesh in document.get("meshes", []) for part in mesh["primitives"]]
    kept = [_material(document, part) for part in primitives if part.get("mode", 4) in (0, 1, 4, 5)]
    materials = dict(zip(scene.geometry, kept, strict=True))
    placed = [scene.graph[node] for node in sorted(scene.graph.nodes_geometry)]
    meshes = [(scene.geometry[name], matrix, materials[name]) for matrix, name in placed]
    return [entry for entry in meshes if len(getattr(entry[0], "faces", ()))]


def _part(mesh: Any, matrix: Floats, material: dict[str, Any]) -> dict[str, Any]:
    vertices = np.asarray(mesh.vertices) @ matrix[:3, :3].T + matrix[:3, 3]
    faces = np.asarray(mesh.faces)[:, :: 1 if np.linalg.det(matrix[:3, :3]) > 0 else -1]
    if not np.isfinite(vertices).all() or faces.min() < 0 or faces.max() >= len(vertices):
        raise ValueError("a mesh has vertices that are missing or not numbers")
    # glTF doubles vertices along UV seams, where smooth shading would then show a crease.
    alike = np.c_[vertices.round(6), np.asarray(mesh.vertex_normals).round(2)]
    _, firsts, merged = np.unique(alike, axis=0, return_index=True, return_inverse=True)
    pbr = material.get("pbrMetallicRoughness", {})
    *colour, alpha = pbr.get("baseColorFactor", [1, 1, 1, 1] if material else [0.5, 0.5, 0.5, 1])
    through = (
        material.get("extensions", {}).get("KHR_materials_transmission", {}).get("transmissionFactor", 0)
    )
    blended = material.get("alphaMode") == "BLEND" and alpha < 0.5
    finish = [pbr.get("roughnessFactor", 1), pbr.get("metallicFactor", 1 if material else 0)]
    part = {
        "vertices": vertices[firsts].astype(np.float32),
        "triangles": merged.ravel()[faces].astype(np.int32),
        "colour": np.array(colour, np.float32).reshape(3).clip(0, 1),
        "finish": np.array(finish, np.float32).clip(0, 1),
        "clear": np.array(blended or through > 0.5),
    }
    if blended:
        part["colour"] = 1 - np.float32(max(alpha, 0)) * (1 - part["colour"])
    visual = mesh.visual
    painted = (
        visual.vertex_colors
        if visual.kind == "vertex"
        else getattr(visual, "vertex_attributes", {}).get("color")
    )
    if painted is not None:
        full = np.iinfo(painted.dtype).max if painted.dtype.kind == "u" else 1
        part["colours"] = (painted[firsts, :3] / full).astype(np.float32).clip(0, 1)
        if not material:
            part["colour"] = np.ones(3, np.float32)
    if "baseColorTexture" in pbr:
        if visual.material.baseColorTexture is None or visual.uv is None:
            raise ValueError("a texture cannot be decoded, or its mesh has no UVs")
        part["texture"] = srgb_pixels(visual.material.baseColorTexture, TEXTURE_SIDE)
        part["uv"] = np.asarray(visual.uv, np.float32)[faces]
    if not all(np.isfinite(values).all() for values in part.values()):
        raise ValueError("a colour or a UV is not a number")
    return part


def _surface_points(vertices: Floats, triangles: Ints) -> Floats:
    """About a millimetre apart."""
    totals = np.cumsum(np.linalg.norm(area_vectors(vertices, triangles), axis=1))
    count = int(np.clip(totals[-1] * 6e5, 1000, 600_000))
    rng = np.random.default_rng(0)
    corners = vertices[triangles[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]]
    points: Floats = np.einsum("nc,ncj->nj", rng.dirichlet(np.ones(3), count), corners)
    return points


def _clearance(surface: KDTree, outermost: bool) -> Floats:
    """How far out along each vertex's normal the garment lies; inf where it doesn't cover the skin."""
    face = template()
    found = np.full(len(face.vertices), np.inf, np.float32)
    near = np.flatnonzero(np.isfinite(surface.query(face.vertices, eps=0.5, distance_upper_bound=0.09)[0]))
    heights = np.arange(0, 0.061, 0.003)
    for height in heights if outermost else heights[::-1]:
        probes = face.vertices[near] + height * face.normals[near]
        gaps, nearest = surface.query(probes, distance_upper_bound=0.0028)
        hit = near[np.isfinite(gaps)]
        offsets = surface.data[nearest[np.isfinite(gaps)]] - face.vertices[hit]
        found[hit] = np.einsum("nj,nj->n", offsets, face.normals[hit]).clip(0)
    return found


def _tint(part: dict[str, Any]) -> Floats:
    texture = to_linear(part["texture"][::8, ::8] / 255).mean(axis=(0, 1)) if "texture" in part else 1
    return np.asarray(part["colour"] * texture * (part["colours"].mean(axis=0) if "colours" in part else 1))


def read_garment(source: Source) -> Converted:
    """For each part n, `n.vertices`, `n.triangles`, `n.colour`, `n.finish` (roughness, metallic), `n.clear`,
    and perhaps `n.colours`, `n.texture` and `n.uv`. `clearance`: (N,) metres from the skin to the garment.
    """
    with decoding("a glTF 2 model"):
        meshes = _load(source)
        count = sum(len(mesh.faces) for mesh, _, _ in meshes)
        if not 0 < count <= MOST_TRIANGLES or len(meshes) > MOST_PARTS:
            raise Invalid(
                f"it has {count:,} triangles in {len(meshes)} parts, and needs from 1 to {MOST_TRIANGLES:,} "
                f"in at most {MOST_PARTS}"
            )
        parts = [_part(*entry) for entry in meshes]
    vertices, triangles = join([(part["vertices"], part["triangles"]) for part in parts])
    advice = "Model it on the mesh from `farm assets template`, in metres, and leave that out of the export"
    if (farthest := np.abs(vertices).max()) > 2:
        raise Invalid(f"it reaches {farthest:.3g} m from the eyes. {advice}")
    skin, surface = template().vertices, KDTree(_surface_points(vertices, triangles))
    low, high, place = WORN_AT[source.kind]
    worn_on = skin[(skin[:, 1] > low) & (skin[:, 1] < high)]
    if not np.isfinite(surface.query(worn_on[::5], eps=0.2, distance_upper_bound=0.04)[0]).any():
        raise Invalid(f"it is nowhere near the template's {place}. {advice}")
    if np.isfinite(KDTree(vertices).query(skin, distance_upper_bound=1e-5)[0]).mean() > 0.9:
        raise Invalid(f"it contains the template itself. {advice}")
    arrays: Arrays = {
        "clearance": _clearance(surface, outermost=source.kind == "top"),
        **{f"{number}.{name}": values for number, part in enumerate(parts) for name, values in part.items()},
    }
    shown = [(part["vertices"], part["triangles"], _tint(part)) for part in parts if not part["clear"]]
    return Converted(arrays, f"{count:,} triangles in {len(parts)} parts", thumbnails.head(skin, worn=shown))
