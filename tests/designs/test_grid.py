from collections import Counter
from itertools import groupby, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.datasets.fingerprint import dataset_fingerprint
from farm.designs.grid import PAPER_DESIGNS, Grid, design_name, parse_design
from farm.spec.job import JobSpec
from farm.spec.loading import load_spec, validate
from farm.spec.problems import SpecError
from tests.servers import ROOT

PAPER_POINTS = (73, 72, 75)


def job(**fields):
    return validate(JobSpec, {"seed": 1, "axes": {"expression": {"count": 73}}} | fields)


@pytest.mark.parametrize(
    ("design", "count"),
    {"ExI,V": 5547, "VxI,E": 5473, "E,V,I": 220, "ExV": 5256, "ExI,VxI": 10875, "ExI,ExV,VxI": 16131}.items(),
)
def test_a_design_has_the_papers_count(design, count):
    assert job(design=design).count == count


def test_the_example_is_the_papers_best_design():
    assert load_spec(ROOT / "examples/helmet.yaml", JobSpec).count == 5547


@pytest.mark.parametrize("text", ["e × i , v", "[E×I,V]", "V,IXE", "ExI,V,v", ["ExI", "V"]])
def test_every_spelling_is_one_dataset(text):
    assert dataset_fingerprint(job(design=text).dataset()) == dataset_fingerprint(
        job(design="ExI,V").dataset()
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        *(({"design": text}, "is no design") for text in ("ExQ", "EI", "E,", "ExxI", "")),
        ({"design": "ExE"}, "with itself"),
        ({"design": "E", "count": 74}, "has 73 images"),
        ({"design": "E", "sequence": {}}, "not both"),
        ({"count": 1}, "`axes` needs"),
        ({"sequence": {}}, "count: is required"),
        ({"design": "E", "camera": {"yaw": 30}}, "`camera` does not go"),
        ({"design": "E", "downsample": {}}, "needs a count"),
        ({"count": 1, "axes": None, "assets": {"rig": "ann"}}, "`assets.rig` needs"),
        ({"design": "E", "assets": {"rig": "ann"}, "skin": {"tone": 0.5}}, "`skin` is for a generated"),
        ({"design": "E", "assets": {"rig": "ann", "hair": "wigs"}}, "`assets.hair` is for a generated"),
        ({"design": "E", "assets": {"rig": "ann"}, "labels": ["eye_parts"]}, "no `eye_parts`"),
        ({"design": "V", "axes": {"viewpoint": {"position": [0, 1, 0]}}}, "`position` must be"),
    ],
)
def test_a_mistake_is_named(fields, message):
    with pytest.raises(SpecError, match=message):
        job(**fields)


def test_a_spec_without_a_design_has_no_trace_of_one():
    dump = validate(JobSpec, {"count": 1, "assets": {"hdri": "places"}}).model_dump()
    assert not {"design", "axes", "sequence", "downsample", "rig"} & {*dump, *dump["assets"]}


@given(st.sampled_from(PAPER_DESIGNS), st.tuples(*[st.integers(1, 5)] * 3))
def test_indices_run_through_each_term_in_order_of_expression(design, points):
    grid = Grid(parse_design(design), points)
    cells = [grid.cell(index) for index in range(grid.size)]
    terms = [
        [range(n if axis in term else 1) for axis, n in zip("EVI", points, strict=True)]
        for term in grid.terms
    ]
    assert design_name(grid.terms) == design
    assert Counter(cells) == Counter(cell for ranges in terms for cell in product(*ranges))
    assert [e for e, _, _ in cells] == sorted(e for e, _, _ in cells)


def test_downsampling_keeps_lone_axes_whole_and_expressions_together():
    spec = job(design="ExI,V", count=922).dataset()
    assert spec == job(design="ExI,V", downsample={"count": 922}).dataset()
    cells = [spec.cell(index) for index in range(922)]
    assert {v for _, v, _ in cells} == set(range(72))
    drawn = [(e, i) for e, v, i in cells if (e, i) != (0, 0) and not v]
    assert len(set(drawn)) == len(drawn) >= 922 - 72 - 1
    assert ({e for e, _ in drawn}, {i for _, i in drawn}) == (set(range(73)), set(range(75)))
    assert len(list(groupby(e for e, _, _ in cells))) == 73
    assert cells != Grid(parse_design("ExI,V"), PAPER_POINTS).cells(922, seed=2)


def test_a_count_below_the_lone_axes_is_a_glimpse_of_the_whole():
    assert len({e for e, _, _ in Grid(parse_design("ExI,V"), PAPER_POINTS).cells(8, seed=1)}) > 4


def test_a_seed_draws_the_cells_that_it_always_has():
    """A stored dataset is resumed and repaired by these, so a change needs a new GENERATOR_VERSION."""
    assert Grid(parse_design("ExI,V"), (73, 2, 75)).cells(5, seed=1) == [
        (0, 0, 0),
        (0, 1, 0),
        (9, 0, 60),
        (55, 0, 56),
        (61, 0, 63),
    ]
