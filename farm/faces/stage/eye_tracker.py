"""The infrared light of an eye-tracking headset."""

import numpy as np

from farm.faces.rig import Body
from farm.faces.scene import Lamp, Lighting
from farm.faces.stage.panorama import HEIGHT, WIDTH
from farm.faces.streams import Stream
from farm.geometry.arrays import Floats
from farm.spec.stage import CameraSpec

LED_RADIUS = 0.0017


def infrared_albedo(skin_colour: Floats) -> Floats:
    """Skin in near infrared, which melanin absorbs far less than it does red."""
    return np.full(3, 0.72 * skin_colour[0] ** 0.35, np.float32)


def light_eye(spec: CameraSpec, body: Body, side: int, stream: Stream) -> Lighting:
    """A ring of LEDs before one eye, each of which glints on the cornea, and a little stray light."""
    count, rng = round(stream.number("leds", spec.leds)), stream.rng("ring")
    ball = body.figure.eyes[side]
    radius, ahead = rng.uniform(0.013, 0.02), rng.uniform(0.028, 0.038)
    angles = 2 * np.pi * (np.arange(count) + rng.random() + rng.normal(0, 0.06, count)) / count
    offsets = np.stack(
        [
            radius * np.cos(angles),
            0.75 * radius * np.sin(angles) - 0.004,
            np.full(count, ball.radius + ahead),
        ],
        axis=1,
    )
    lamps = tuple(
        Lamp(position, LED_RADIUS, np.full(3, rng.uniform(0.8, 1.2) * ahead**2 / count))
        for position in body.with_head(ball.centre + offsets)
    )
    stray = np.full((HEIGHT // 16, WIDTH // 16, 3), rng.uniform(0.02, 0.1), np.float32)
    return Lighting(stray, lamps)
