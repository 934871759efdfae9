"""Small files of each kind, as an artist's tools would save them."""

import io
import zipfile

import cv2
import numpy as np
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from farm.assets.stored import pack
from farm.datasets.codecs import encode_exr
from farm.faces.template import template
from farm.geometry.arrays import ramp, unit
from farm.geometry.meshes import grid_triangles, vertex_normals


def hdr(pixels):
    return cv2.imencode(".hdr", np.asarray(pixels, np.float32)[..., ::-1])[1].tobytes()


def panorama(colour=(1, 1, 1)):
    pixels = np.tile(np.array(colour, np.float32), (32, 64, 1))
    pixels[8:12, 20:24] *= 30
    return hdr(pixels)


def picture(pixels, format="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()


def flat(colour, shape=(32, 32)):
    return picture(np.tile(np.array(colour, np.uint8), (*shape, 1)))


def archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, data in files.items():
            zipped.writestr(name, data)
    return buffer.getvalue()


def skin(colour, swelling=0.0):
    ripples = (32768 + 8000 * np.sin(np.arange(64)) * np.ones((64, 1))).astype(np.uint16)
    return archive(
        {
            "ann/Ann_BaseColor.png": flat(colour),
            "ann/disp_coarse.exr": encode_exr(np.full((16, 16), swelling, np.float32), "Y"),
            "ann/disp_fine.png": picture(ripples),
        }
    )


def strands(roots, normals, length, sag):
    steps = np.linspace(0, 1, 8)[:, None]
    return roots[:, None] + length * (normals[:, None] * steps - sag * steps**2 * (0, 1, 0))


def crest(length=0.06):
    """A ridge of upright hair along the top of the head."""
    face = template()
    x, y, _ = face.vertices.T
    on = (np.abs(x) < 0.018) & (y > 0.075)
    return strands(face.vertices[on], face.normals[on], length, 0)


def goatee():
    face = template()
    x, y, z = face.vertices.T
    on = (np.abs(x) < 0.022) & (y < -0.09) & (y > -0.12) & (z > 0) & (face.mouth_ring > 8)
    return strands(face.vertices[on], face.normals[on], 0.015, 2)


def polylines(curves):
    """As Blender writes loose edges."""
    count, length, _ = curves.shape
    points = [f"v {x} {y} {z}" for x, y, z in curves.reshape(-1, 3)]
    edges = [f"l {s * length + k} {s * length + k + 1}" for s in range(count) for k in range(1, length)]
    return "\n".join(points + edges).encode()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def model(vertices, triangles, colour=(200, 30, 30, 255), **material):
    mesh = trimesh.Trimesh(vertices, triangles)
    mesh.remove_unreferenced_vertices()
    look = trimesh.visual.material.PBRMaterial(baseColorFactor=colour, metallicFactor=0, **material)
    mesh.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2] * 8, look)
    return mesh


def glb(*meshes):
    return trimesh.Scene(list(meshes)).export(file_type="glb")


def shell(chosen, height, **look):
    """Cloth that lies some metres over a part of the template."""
    face = template()
    return model(
        face.vertices + height * face.normals, face.triangles[chosen[face.triangles].all(axis=1)], **look
    )


def cap(**look):
    _, y, z = template().vertices.T
    return shell(y > 0.055 + 0.3 * z.clip(max=0), 0.008, **look)


def shirt(**look):
    _, y, z = template().vertices.T
    return shell(y < -0.185 - 0.4 * (z + 0.085).clip(max=0.05), 0.006, **look)


def mask():
    rows, around = np.meshgrid(np.linspace(0, 1, 14), np.linspace(-1.35, 1.35, 30), indexing="ij")
    depth = 0.098 + 0.008 * np.sin(np.pi * rows) - 0.03 * rows**2
    width = 0.078 - 0.022 * rows**2
    points = np.stack([width * np.sin(around), -0.022 - 0.1 * rows, depth * np.cos(around) - 0.048], -1)
    return model(points.reshape(-1, 3), grid_triangles(14, 30), (40, 90, 200, 255))


def visor(**look):
    y, around = np.meshgrid(np.linspace(0.014, -0.016, 4), np.linspace(-1.3, 1.3, 24), indexing="ij")
    points = np.stack([0.078 * np.sin(around), y, 0.085 * np.cos(around) - 0.045], -1)
    return model(points.reshape(-1, 3), grid_triangles(4, 24), **look)


def recording(**weights):
    header = ",".join(["Timecode", "BlendShapeCount", *weights, "HeadYaw"])
    row = ",".join(["13:13:04:31.652", "61", *map(str, weights.values()), "-0.2"])
    return f"{header}\n{row}\n{row}\n".encode()


def basis(widening=1.15):
    face = template()
    shape = 0.002 * unit(face.rest) * ramp(face.rest[:, 1:2], 0.02, 0.1)
    return pack({"mean": face.rest * (widening, 1, 1), "shapes": shape[None]})


def heights_above(skin, points):
    """How far each point is outside the nearest of the skin's vertices."""
    nearest = KDTree(skin).query(points)[1]
    return np.einsum("nj,nj->n", points - skin[nearest], vertex_normals(skin, template().triangles)[nearest])
