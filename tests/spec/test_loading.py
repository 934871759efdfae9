import contextlib
import re
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, model_validator

from farm.spec.base import SpecModel
from farm.spec.loading import MAX_BYTES, load_spec, parse_spec, parse_value, validate
from farm.spec.problems import SpecError

Style = Literal["bob", "ponytail", "afro"]
Years = Annotated[float, Field(ge=18, le=90)]


class Normal(SpecModel):
    mean: Years
    sd: Annotated[float, Field(gt=0)]

    @model_validator(mode="after")
    def narrow(self):
        if self.sd > self.mean:
            raise ValueError("sd must not exceed mean")
        return self


class Person(SpecModel):
    age: Years | tuple[Years, Years] | Normal = 30
    hair: Style | list[Style] | dict[Style, Annotated[float, Field(ge=0)]] = "bob"


class Order(SpecModel):
    count: Annotated[int, Field(ge=1, le=1_000_000)]
    seed: int | None = None
    name: str = ""
    person: Person = Person()


CLEAN = {
    "json": '{\n"count": 8,\n"seed": 0,\n"name": "Zoë",\n"person": {"age": [20, 40]}\n}\n',
    "yaml": "count: 8\nseed: 0\nname: Zoë\nperson:\n  age: [20, 40]\n",
    "toml": 'count = 8\nseed = 0\nname = "Zoë"\n[person]\nage = [20, 40]\n',
}


@pytest.mark.parametrize("format", CLEAN)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_spec_reads_the_same_however_it_was_saved(tmp_path, format, encoding, newline):
    path = tmp_path / f"SPEC.{format.upper()}"
    path.write_bytes(CLEAN[format].replace("\n", newline).encode(encoding))
    assert load_spec(path, Order) == Order(count=8, seed=0, name="Zoë", person=Person(age=(20, 40)))


def test_yaml_as_people_type_it():
    order = validate(Order, parse_spec(b"count: 1e5\nseed: 010\nname: 2027-01-03", "yaml"))
    assert (order.count, order.seed, order.name) == (100_000, 10, "2027-01-03")
    assert parse_value("{mean: 0, sd: 1.5}") == {"mean": 0, "sd": 1.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "count: is required: a whole number from 1 to 1,000,000"),
        ("count: 0", "count: must be a whole number from 1 to 1,000,000; it is 0"),
        ("count: '8'", 'count: must be a whole number from 1 to 1,000,000; it is "8"'),
        ("count: true", "count: must be a whole number from 1 to 1,000,000; it is true"),
        ("count: 1\nsede: 1", "sede: is not a field; did you mean `seed`?"),
        ("count: 1\nage: 30", "age: is not a field; did you mean `person.age`?"),
        ("count: 1\nxyz: 1", "xyz: is not a field; the fields here are count, seed, name, person"),
        ("count: 1\nperson: {age: [20, 400]}", "person.age[1]: must be a number from 18 to 90; it is 400"),
        ("count: 1\nperson: {age: {mean: 30}}", "person.age.sd: is required: a number above 0"),
        ("count: 1\nperson: {age: {mean: 30, sd: 40}}", "person.age: sd must not exceed mean"),
        (
            "count: 1\nperson: {age: {mean: 30, sd: .inf}}",
            "person.age.sd: must be a number above 0; it is Infinity",
        ),
        (
            "count: 1\nperson: {hair: ponytale}",
            'person.hair: "ponytale" is not a choice; did you mean `ponytail`?',
        ),
        (
            "count: 1\nperson: {hair: [bob, Afro]}",
            'person.hair[1]: "Afro" is not a choice; did you mean `afro`?',
        ),
        ("count: 1\nperson: {hair: {bobb: 1}}", "person.hair.bobb: is not a choice; did you mean `bob`?"),
        ("count: 1\nperson: {hair: {bob: -1}}", "person.hair.bob: must be a number of at least 0; it is -1"),
        (
            "count: 1\nperson: {age: old}",
            "person.age: must be a number from 18 to 90, or a list of 2 items (each a number from 18 to 90), "
            'or a table {mean, sd}; it is "old"',
        ),
    ],
)
def test_one_mistake_gets_one_line_that_names_its_field(text, message):
    with pytest.raises(SpecError) as caught:
        validate(Order, parse_spec(text.encode(), "yaml"))
    assert str(caught.value) == message


def alias_bomb(template):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {template.replace('@', f'*a{n}')}\n" for n in range(40)
    )


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("json", '{"count": 1, "count": 2}', "count: is given twice"),
        ("yaml", "count: 1\ncount: 2", 'line 2: found duplicate key "count"'),
        ("toml", "count = 1\ncount = 2\n", "line 2"),
        ("json", '{"count": 1,}', "line 1"),
        ("yaml", "person:\n\tage: 3", "line 2: YAML is indented with spaces"),
        ("yaml", "count: 1\n---\ncount: 2", "single document"),
        ("yaml", "name: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("toml", "count =\xa01", "Line 1 has a no-break space"),
        ("yaml", "```yaml\ncount: 1\n```", "Line 1 has a Markdown fence"),
        ("json", "null", "named fields"),
        ("yaml", "- 1", "named fields"),
        ("json", '{"name": "a\\u0000"}', "name: holds a character that is not text"),
        ("json", '{"name": "\\ud800"}', "name: holds a character that is not text"),
        ("yaml", "seed: 0x" + "f" * 5000, "seed: is too large"),
        ("json", "[" * 100_000, "nested"),
        ("yaml", "a: " + "[" * 1000, "nested"),
        ("toml", "a = " + "[" * 5000, "nested"),
        ("toml", "a." * 30 + "a = 1", "nested"),
        ("yaml", "a: &a [*a]", "20,000 values"),
        ("yaml", alias_bomb("[@, @]"), "20,000 values"),
        ("yaml", alias_bomb("{<<: [@, @]}"), "20,000 values"),
        ("yaml", "#" * (MAX_BYTES + 1), "256 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unreadable_spec_is_refused_with_the_cause(format, text, cause):
    with pytest.raises(SpecError, match=re.escape(cause)):
        parse_spec(text.encode(), format)


def test_file_errors_name_the_file(tmp_path):
    with pytest.raises(SpecError, match=r"gone\.yaml: No such file"):
        load_spec(tmp_path / "gone.yaml", Order)
    (tmp_path / "old.yaml").write_bytes("count: 1\nname: Zoë".encode("cp1252"))
    with pytest.raises(SpecError, match=r"old\.yaml: line 2 is not UTF-8"):
        load_spec(tmp_path / "old.yaml", Order)


PIECES = [
    "count",
    "person",
    "age",
    "hair",
    "bob",
    "1",
    "-",
    ": ",
    "=",
    "\n",
    " ",
    "[",
    "]",
    "{",
    "}",
    ",",
    '"',
    "&a ",
]
PIECES += [
    "*a",
    "<<",
    "? ",
    "!!int ",
    "!!set ",
    "!!omap ",
    "!!bool ",
    "!!float ",
    "!!binary ",
    "%YAML 1.",
    "---",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(list(CLEAN)))
def test_any_text_gives_a_spec_or_a_spec_error(pieces, format):
    with contextlib.suppress(SpecError):
        assert validate(Order, parse_spec("".join(pieces).encode(), format)).count >= 1
