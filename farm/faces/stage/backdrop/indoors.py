"""Walls, rooms and what stands in them."""

import cv2
import numpy as np

from farm.faces.stage.backdrop.canvas import ACROSS, DOWN, SIDE, Box, Canvas
from farm.faces.stage.backdrop.outdoors import leaves
from farm.faces.stage.panorama import glow
from farm.geometry.arrays import Floats

WORDS = ("OPEN", "FILM", "Cafe", "NEWS", "City", "EXPO", "Live", "24/7", "Radio", "PARK", "Gala", "Music")


def _picture(canvas: Canvas, box: Box) -> None:
    left, top, width, height = box
    canvas.block(box, canvas.wood() * canvas.between(0.1, 1), shadow=0.012)
    canvas.block((left + 0.008, top + 0.008, width - 0.016, height - 0.016), np.full(3, 0.65))
    mount = canvas.between(0.008, 0.025)
    inner = (left + mount, top + mount, width - 2 * mount, height - 2 * mount)
    canvas.photograph(inner, 0.25)
    canvas.region(inner)[:] *= np.exp(canvas.rng.normal(0, 0.3, 3))


def _shelf(canvas: Canvas, left: float, right: float, floor: float, room: float) -> None:
    """Books, boxes and pots in a row."""
    while left < right - 0.03:
        kind = canvas.rng.random()
        for _ in range(canvas.rng.integers(3, 10) if kind < 0.55 else 1):
            width = room * (canvas.between(0.06, 0.16) if kind < 0.55 else canvas.between(0.25, 0.7))
            width, height = (
                min(width, right - left),
                room * canvas.between(0.55 if kind < 0.55 else 0.25, 0.85),
            )
            if kind < 0.78:
                canvas.block((left, floor - height, width, height), canvas.anything(), shadow=0.005)
                label = (left + width / 5, floor - height * canvas.between(0.4, 0.9), 0.6 * width, height / 6)
                canvas.block(label, canvas.anything())
            elif kind < 0.92:
                girth = np.interp(np.linspace(0, 3, 10), range(4), canvas.rng.uniform(0.15, 0.5, 4)) * width
                up = floor - np.linspace(0, height, 10)
                outline = np.c_[left + width / 2 + np.r_[girth, -girth[::-1]], np.r_[up, up[::-1]]]
                canvas.polygon(outline, canvas.anything())
                canvas.shade((left + width / 2, floor - height, width / 2, height), width / 4, 0.5)
            left += width
        left += room * canvas.between(0, 0.2)


def _bookcase(canvas: Canvas, box: Box, spacing: float) -> None:
    left, top, width, height = box
    frame = canvas.wood() if canvas.rng.random() < 0.65 else np.full(3, 0.6)
    canvas.block(box, frame * 0.45, shadow=0.025)
    for y in np.arange(top, top + height, spacing):
        _shelf(canvas, left, left + width, y + spacing, spacing)
        canvas.shade((left, y, width, 0.3 * spacing), 0.15 * spacing, 0.65)
        canvas.block((left, y, width, 0.08 * spacing), frame)
    for x in np.linspace(left, left + width, 2 + int(width / 0.4)):
        canvas.block((x, top, 0.09 * spacing, height), frame, shadow=0.008)


def _curtain(canvas: Canvas, box: Box) -> None:
    canvas.block(box, canvas.paint() * canvas.between(0.3, 1), shadow=0.02)
    region = canvas.region(box)
    region *= np.exp(0.4 * canvas.clouds(40, 1, octaves=2)[: region.shape[0], : region.shape[1]])


def _window(canvas: Canvas, box: Box) -> None:
    left, top, width, height = box
    canvas.photograph(box, canvas.between(0.6, 1.8), ("city", "forest", "sunrise", "sunset", "courtyard"))
    frame, bar = np.ones(3) * canvas.rng.choice([0.04, 0.35, 0.5]), canvas.between(0.008, 0.022)
    if canvas.rng.random() < 0.3:
        for y in np.arange(top, top + height * canvas.between(0.4, 1), 0.024):
            canvas.block((left, y, width, 0.013), np.full(3, 0.45))
    for x in np.linspace(left, left + width, canvas.rng.integers(3, 5)):
        canvas.block((x - bar / 2, top, bar, height), frame)
    for y in np.linspace(top, top + height, canvas.rng.integers(2, 5)):
        canvas.block((left - bar / 2, y, width + bar, bar), frame)
    if canvas.rng.random() < 0.5:
        _curtain(canvas, (left + canvas.rng.choice([-0.1, width - 0.08]), top - 0.04, 0.18, 1.2))


def _door(canvas: Canvas, box: Box) -> None:
    left, top, width, _ = box
    colour = canvas.wood() if canvas.rng.random() < 0.5 else np.full(3, 0.6)
    canvas.block((left, top, width, 1), colour, shadow=0.01)
    inner = (left + 0.02, top + 0.02, width - 0.04, 1 - top)
    if canvas.rng.random() < 0.5:
        canvas.photograph(inner, canvas.between(0.05, 0.3), ("interior", "courtyard"))
    else:
        canvas.block(inner, colour * 0.8, shadow=0.005)
        for y in (top + 0.06, top + 0.42):
            canvas.block((left + 0.055, y, width - 0.11, 0.3), colour * 0.85, shadow=0.006)


def _furniture(canvas: Canvas) -> None:
    """Low things in the foreground, with plants and lamps on them."""
    for _ in range(canvas.rng.integers(2, 5)):
        left, top, width = canvas.between(-0.1, 0.9), canvas.between(0.58, 0.8), canvas.between(0.15, 0.45)
        colour = canvas.wood() if canvas.rng.random() < 0.5 else canvas.anything() * 0.6
        canvas.block((left, top, width, 0.5), colour, shadow=0.04)
        canvas.block((left - 0.005, top, width + 0.01, 0.018), colour * 1.6, shadow=0.01)
        _shelf(canvas, left, left + width * canvas.rng.random(), top, 0.12)
        x, extra = left + width * canvas.rng.random(), canvas.rng.random()
        if extra < 0.3:
            canvas.block((x - 0.025, top - 0.06, 0.05, 0.06), canvas.anything(), shadow=0.01)
            leaves(canvas, (x, top - 0.16), 0.055, 0.022, 90)
        elif extra < 0.5:
            bulb = glow(canvas.between(2800, 4500))
            canvas.pixels *= 1 + 1.3 * bulb * np.exp(-((ACROSS - x) ** 2 + (DOWN - top + 0.2) ** 2) / 0.03)
            canvas.line((x, top), (x, top - 0.15), 0.01, colour * 0.3)
            shade = np.array([(-0.05, -0.13), (0.05, -0.13), (0.032, -0.23), (-0.032, -0.23)])
            canvas.polygon(shade + np.array([x, top]), bulb * canvas.between(1, 2.5))


def room(canvas: Canvas) -> None:
    canvas.pixels[:] = canvas.paint() * 0.7
    canvas.block((canvas.between(0.1, 0.9), 0, 1, 1), canvas.paint() * canvas.between(0.3, 0.8), shadow=0.03)
    left = canvas.between(-0.1, 0.05)
    while left < 1:
        kind, width = canvas.rng.random(), canvas.between(0.14, 0.3)
        box = (left, canvas.between(0.05, 0.3), width, canvas.between(0.3, 0.45))
        if kind < 0.35:
            _picture(canvas, (left, box[1] + 0.1, 0.75 * width, width * canvas.between(0.6, 1.1)))
        elif kind < 0.55:
            _bookcase(canvas, (*box[:3], 0.9), canvas.between(0.1, 0.15))
        else:
            (_window if kind < 0.8 else _door)(canvas, box)
        left += width + canvas.between(0.01, 0.1)
    _furniture(canvas)
    canvas.weather(0.35, 0.04)


def shelves(canvas: Canvas) -> None:
    canvas.pixels[:] = canvas.paint() * 0.7
    box = (canvas.between(-0.3, 0.15), canvas.between(-0.15, 0), canvas.between(0.8, 1.4), 1.2)
    _bookcase(canvas, box, canvas.between(0.14, 0.3))
    canvas.weather(0.3, 0.06)


def window(canvas: Canvas) -> None:
    canvas.pixels[:] = canvas.paint() * 0.45
    _window(canvas, (canvas.between(-0.1, 0.45), 0, canvas.between(0.5, 0.9), canvas.between(0.55, 0.85)))
    _furniture(canvas)
    canvas.weather(0.25, 0.03)


def _lettering(canvas: Canvas, words: list[str], x: float, y: float, size: int, colour: Floats) -> None:
    ink = np.zeros((size * len(words) + size // 2, SIDE), np.uint8)
    for row, word in enumerate(words, 1):
        cv2.putText(ink, word, (0, row * size), cv2.FONT_HERSHEY_DUPLEX, size / 32, (255,), 1 + size // 14)
    region = canvas.region((x, y, 1, len(ink) / SIDE))
    region[ink[: region.shape[0], : region.shape[1]][: len(region)] > 127] = colour


def poster(canvas: Canvas) -> None:
    """A press wall or a notice board: blocks of colour, pictures and words."""
    canvas.pixels[:] = canvas.anything() * 0.8
    cell = canvas.between(0.2, 0.4)
    for row, top in enumerate(np.arange(0, 0.95, 0.7 * cell)):
        for left in np.arange(row % 2 * cell / 2, 0.95, cell):
            box, kind = (left, top, cell * canvas.between(0.6, 0.9), 0.55 * cell), canvas.rng.random()
            if kind < 0.25:
                canvas.photograph(box, 0.3)
                continue
            if kind < 0.6:
                canvas.block(box, canvas.anything())
            words = canvas.rng.choice(WORDS, 2).tolist()
            size = int(cell * SIDE * canvas.between(0.12, 0.22))
            _lettering(canvas, words, left + 0.01, top, size, canvas.anything() * canvas.rng.choice([0.2, 2]))
    canvas.weather(0.2, 0.02)


def wall(canvas: Canvas) -> None:
    """Studio paper, mottled cloth, a curtain or boards."""
    kind = canvas.rng.random()
    grey = np.full(3, canvas.rng.choice([0.02, 0.12, 0.4, 1.1]))
    canvas.pixels[:] = canvas.paint() * 0.7 if canvas.rng.random() < 0.55 else grey
    if kind < 0.15:
        _curtain(canvas, (0, 0, 1, 1))
    elif kind < 0.3:
        wood, width = canvas.wood(), canvas.between(0.06, 0.16)
        for left in np.arange(0, 1, width):
            canvas.block((left, 0, width - 0.004, 1), wood * canvas.between(0.7, 1.3), shadow=0.006)
        canvas.pixels *= np.exp(0.18 * canvas.clouds(70, 3, octaves=3))
    elif kind < 0.55:
        canvas.pixels *= np.exp(0.22 * canvas.clouds(6, octaves=5))
    spot = (ACROSS - canvas.between(0.3, 0.7)) ** 2 + (DOWN - canvas.between(0.4, 0.7)) ** 2
    canvas.pixels *= np.exp(-canvas.between(0, 4) * spot)
    canvas.weather(0.1, 0.015)
