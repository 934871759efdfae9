from collections import Counter

import numpy as np
import pytest
from pydantic import ValidationError

from farm.faces.streams import Stream
from farm.spec.person import IdentitySpec

STREAMS = [Stream((0, index)) for index in range(2000)]


def ages(age):
    spec = IdentitySpec.model_validate({"age": age})
    return np.array([stream.number("age", spec.age) for stream in STREAMS])


def test_a_number_is_fixed_ranged_or_bell_shaped():
    assert set(ages(30)) == {30}
    assert np.quantile(ages([20, 40]), [0, 0.5, 1]) == pytest.approx([20, 30, 40], abs=0.7)
    bell = ages({"mean": 50, "sd": 5})
    assert (bell.mean(), bell.std()) == pytest.approx((50, 5), abs=0.4)
    assert ages({"mean": 6, "sd": 30, "max": 12}).min() > 2


def test_a_choice_follows_its_weights_in_whatever_order_they_are_written():
    forward = [stream.choice("x", {"a": 3, "b": 0, "c": 1}) for stream in STREAMS]
    assert forward == [stream.choice("x", {"c": 1, "a": 3, "b": 0}) for stream in STREAMS]
    assert Counter(forward) == pytest.approx({"a": 1500, "c": 500}, abs=60)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"age": 200}, "between 2 and 95"),
        ({"age": [40, 20]}, "low, high"),
        ({"age": {"mean": 30, "sd": 2, "min": 40}}, "between min and max"),
        ({"sex": {"male": 0}}, "above 0"),
    ],
)
def test_a_bad_distribution_says_what_is_wrong(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        IdentitySpec.model_validate(fields)
