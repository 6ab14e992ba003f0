"""Structured errors, warnings and messages."""

import pickle
import warnings

import pytest

import rulealg as ra
from rulealg.errors import format_names, pluralize, suggest_names
from rulealg.messages import Call, Keyword, Keywords, Message, Parameter


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (Parameter("min_support"), "min_support"),
        (Keyword("items"), "items="),
        (Keyword("layout", "wide"), "layout='wide'"),
        (Keyword("top", None), "top=None"),
        (Keywords({"sep": ";", "pad": True}), "sep=';', pad=True"),
        (Call("read_baskets"), "read_baskets"),
        (Call(".on", "db"), ".on(db)"),
    ],
)
def test_a_message_is_text_in_python_syntax(reference, expected):
    message = Message(t"Use {reference}.")
    assert message == f"Use {expected}."
    assert message.parts == ("Use ", reference, ".")


def test_other_values_are_formatted_as_in_an_f_string():
    assert Message(t"{1200:,} {'abcdef'!r:.4} {None} {ValueError('bad')}") == "1,200 'abc None bad"


def test_parts_survive_nesting_in_templates_messages_and_errors():
    template = t"Pass {Keyword('pad', True)}."
    for inner in (template, Message(template), ra.InvalidValue("Short row.", hint=template)):
        assert Keyword("pad", True) in Message(t"Line 3: {inner}").parts


@pytest.mark.parametrize(
    "error_type",
    [
        ra.RulealgError,
        ra.InvalidValue,
        ra.InvalidType,
        ra.UnknownColumn,
        ra.UnknownLabel,
        ra.UnreadableFile,
        ra.NoData,
        ra.ResultTooLarge,
        ra.MissingExtra,
        ra.DataWarning,
    ],
)
def test_an_error_keeps_its_structure_through_pickle(error_type):
    error = error_type(t"Bad {Parameter('bins')}.", parameter="bins", hint=t"Use {Keyword('edges')}.")
    restored = pickle.loads(pickle.dumps(error))
    assert type(restored) is error_type
    assert str(restored) == str(error) == "Bad bins. Use edges=."
    assert restored.parameter == "bins"
    assert restored.message.parts == ("Bad ", Parameter("bins"), ".")
    assert restored.hint.parts == ("Use ", Keyword("edges"), ".")


def test_an_error_with_its_own_constructor_survives_pickle(tmp_path):
    path = tmp_path / "ambiguous.csv"
    path.write_text("a,b\nc,d\n")
    with pytest.raises(ra.AmbiguousFile) as raised:
        ra.read(path)
    restored = pickle.loads(pickle.dumps(raised.value))
    assert (str(restored), restored.readings) == (str(raised.value), raised.value.readings)


def test_a_warning_keeps_the_parts_of_its_message():
    with pytest.warns(ra.DataWarning) as records:
        warnings.warn(Message(t"Pass {Keyword('merge_case', True)}."), ra.DataWarning, stacklevel=1)
    assert Keyword("merge_case", True) in records[0].message.message.parts


def test_names_are_suggested_listed_and_counted():
    assert suggest_names("MLIK", ["milk", "tea"]) == "Did you mean 'milk'?"
    assert suggest_names("milk", ["dairy/milk", "tea"]) == "Did you mean one of 'dairy/milk'?"
    assert suggest_names("x", ["milk", "tea"]) == "There are: 'milk', 'tea'."
    assert suggest_names("x", []) == "There are none."
    assert format_names(range(5), 2) == "0, 1 and 3 more"
    assert (pluralize(1, "rule"), pluralize(1200, "rule")) == ("1 rule", "1,200 rules")
