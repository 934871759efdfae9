import numpy as np
import pytest

from farm.faces.expression import draw_expression
from farm.faces.identity import draw_identity
from farm.faces.rig import pose_body, shape_figure
from farm.faces.streams import Stream
from farm.faces.template import MODEL_FILE, template
from farm.spec.expression import EXPRESSION_NAMES, ExpressionSpec, GazeSpec, PoseSpec
from farm.spec.person import IdentitySpec


def body(number=0, identity=None, shapes=None, gaze=(0, 0), pose=(0, 0, 0)):
    stream = Stream((number,))
    figure = shape_figure(draw_identity(IdentitySpec(**identity or {}), stream), stream)
    looking = GazeSpec(yaw=gaze[0], pitch=gaze[1])
    expression = draw_expression(ExpressionSpec(kind="none", shapes=shapes or {}), stream, looking, stream)
    return pose_body(figure, expression, PoseSpec(yaw=pose[0], pitch=pose[1], roll=pose[2]), stream)


def points(posed):
    return posed.vertices[template().landmarks] * 1000


def test_the_model_is_compact_and_every_shape_moves_something():
    assert MODEL_FILE.stat().st_size < 20e6
    assert len(EXPRESSION_NAMES) == 52
    assert (np.abs(template().expression_basis).max(axis=(1, 2)) > 5e-4).all()


def test_adults_have_human_proportions_and_children_are_smaller():
    adults = [body(number, {"age": [20, 70]}) for number in range(30)]
    pupils = np.array([np.linalg.norm(np.subtract(*adult.pupils)) for adult in adults]) * 1000
    assert 58 < pupils.mean() < 66
    assert 1.5 < pupils.std() < 4.5
    child = body(0, {"age": 5})
    assert np.ptp(points(child)[:68, 1]) < min(np.ptp(points(adult)[:68, 1]) for adult in adults)


@pytest.mark.parametrize("number", range(8))
def test_lips_meet_at_rest_and_a_blink_shuts_that_eye(number):
    marks = points(body(number, shapes={"eyeBlinkLeft": 1}))
    assert abs(marks[62, 1] - marks[66, 1]) < 0.5
    assert marks[43, 1] - marks[47, 1] < 0.8
    assert marks[38, 1] - marks[40, 1] > 4


def test_gaze_turns_the_eyes_and_the_lids_follow():
    ahead, left, down = body(), body(gaze=(25, 0)), body(gaze=(0, -30))
    assert np.allclose(left.expression.gaze, [[25, 0], [25, 0]])
    assert (left.pupils[:, 0] > ahead.pupils[:, 0] + 0.004).all()
    assert points(down)[37, 1] < points(ahead)[37, 1] - 1.5


def test_a_pose_moves_the_face_rigidly_and_leaves_the_chest():
    straight, turned = body(), body(pose=(40, 10, 5))
    features = slice(17, 68)
    assert np.allclose(
        points(turned)[features], turned.with_head(points(straight)[features] / 1000) * 1000, atol=0.3
    )
    assert points(turned)[30, 0] > 40
    chest = template().vertices[:, 1] < -0.3
    assert np.allclose(turned.vertices[chest], straight.vertices[chest])
