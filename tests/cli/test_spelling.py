"""The library's advice names real options on the command line."""

import ast
import shlex
from pathlib import Path

import click
import pytest

import rulealg as ra
from rulealg.cli.main import program
from rulealg.cli.output.spelling import SPELLING_BY_FUNCTION, format_diagnostic, format_message
from rulealg.messages import Call, Keyword, Keywords, Message, Parameter

RULES_COMMAND = program.commands["rules"]


def get_flags(command):
    return {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}


def find_literal_references():
    """Return every `Parameter` and `Keyword` in the package's source whose arguments are literals."""
    classes = {"Parameter": Parameter, "Keyword": Keyword}
    references = set()
    for path in Path(ra.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(ast.Name(name), arguments) if name in classes:
                    if all(isinstance(argument, ast.Constant) for argument in arguments):
                        references.add(classes[name](*(argument.value for argument in arguments)))
    return references


def test_every_reference_in_the_library_becomes_a_real_option_or_stays_as_it_is():
    translated_references = set()
    for reference in find_literal_references():
        for command in program.commands.values():
            text = format_message(Message(reference), command)
            if text != str(reference):
                assert text.split()[0] in get_flags(command), (reference, command.name)
                translated_references.add(reference)
    assert {Parameter("min_support"), Keyword("header", False), Keyword("layout", "wide")} <= translated_references


@pytest.mark.parametrize("function", sorted(SPELLING_BY_FUNCTION.keys() - {"item"}))
def test_every_call_becomes_a_real_option_or_command(function):
    first_word, *other_words = format_message(Message(Call(function)), RULES_COMMAND).split()
    if first_word in program.commands:
        assert other_words[0] in get_flags(program.commands[first_word])
    else:
        assert first_word in get_flags(RULES_COMMAND)


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (Parameter("min_support"), "--min-support"),
        (Parameter("header"), "--header-line"),
        (Keyword("items"), "--items"),
        (Keyword("layout"), "--as"),
        (Keyword("column"), "--taxonomy-column"),
        (Keyword("header", False), "--no-header"),
        (Keyword("header", 3), "--header-line 3"),
        (Keyword("item_sep", False), "--no-item-sep"),
        (Keyword("text", True), "--all-text"),
        (Keyword("skip_lines", [1, 2]), "--skip-lines 1,2"),
        (Keyword("decimal", ","), "--decimal ,"),
        (Keywords({"sep": "\t", "dayfirst": False}), "--sep tab --monthfirst"),
        (Call("db.discretize", "'age'"), "--bins 'age'=5"),
        (Keyword("depth", 2), "depth=2"),
    ],
    ids=str,
)
def test_a_reference_is_spelled_as_an_option(reference, expected):
    assert format_message(Message(t"Pass {reference}."), RULES_COMMAND) == f"Pass {expected}."


def test_a_suggested_option_parses_back_to_its_value():
    arguments = {"items": ["unit price", "a,b"], "missing": ("-", "n/a"), "sep": ";"}
    words = shlex.split(format_message(Message(Keywords(arguments)), RULES_COMMAND))
    context = RULES_COMMAND.make_context("rules", ["-", *words], click.Context(program))
    assert {name: context.params[name] for name in arguments} == arguments


def test_a_hint_that_needs_python_is_omitted():
    error = ra.InvalidType("This takes rules.", hint=t"Get them with {Call('.rules', '')}.")
    assert format_diagnostic(error, RULES_COMMAND) == "This takes rules."


def test_a_label_that_looks_like_a_keyword_is_not_rewritten(run_command):
    assert (
        "label 'min_count items= read_table'"
        in run_command("itemsets baskets.csv -s 0 --contains 'min_count items= read_table'").err
    )


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("id,name\n1,Tea\n2,tea\n3,tea\n", "--as table", "--merge-case"),
        ("id,name\n1,tea\n,jam\n", "-g id", "--drop-unkeyed"),
        ("id,name,size\n1,tea,S\n2,jam\n3,ham,L\n", "--as table", "--pad"),
    ],
)
def test_following_the_advice_of_a_note_or_an_error_removes_it(run_command, text, options, advice):
    Path("data.csv").write_text(text)
    line = f"itemsets data.csv -i name -s 0 {options}"
    assert advice in run_command(line).err
    result = run_command(f"{line} {advice}")
    assert result.status == 0
    assert advice not in result.err
