"""The library's messages in a command's own terms: `--no-ids` for `ids=False`. See `rulealg.messages`."""

import csv
import shlex
from collections.abc import Iterable, Mapping
from io import StringIO

import click

from rulealg.errors import Diagnostic
from rulealg.messages import Call, Keyword, Keywords, Message, MessagePart, Parameter

# The parameters of the library whose option has another name.
_OPTION_NAME_BY_PARAMETER = {"column": "taxonomy_column"}

# The flags that do not follow from the name of a parameter.
_FLAG_BY_PARAMETER = {"layout": "--as", "header": "--header-line", "column": "--taxonomy-column"}
_FLAG_BY_BOOLEAN_ARGUMENT = {("dayfirst", False): "--monthfirst", ("text", True): "--all-text"}
_NAME_BY_SEPARATOR = {"\t": "tab", " ": "space"}

SPELLING_BY_FUNCTION = {
    "count_itemsets": "itemsets --count",
    "discretize": "--bins {arguments}=5",
    "item": "item({arguments})",
    "on": "show --on DATA",
    "read_arff": "--as arff",
    "read_baskets": "--as baskets",
    "read_spmf": "--as spmf",
    "read_table": "--as table",
    "roll_up": "--roll-up",
    "with_negations": "--negate LABEL",
    "with_taxonomy": "--taxonomy",
}
"""What to write on the command line in place of each `Call`."""


def format_diagnostic(diagnostic: Diagnostic, command: click.Command) -> str:
    """Format an error or a warning for the user of `command`. A hint is omitted if it needs a call in Python."""
    text = format_message(diagnostic.message, command)
    if diagnostic.hint is None:
        return text
    calls = [part for part in diagnostic.hint.parts if isinstance(part, Call)]
    if any(_format_call(call, command) is None for call in calls):
        return text
    return f"{text} {format_message(diagnostic.hint, command)}"


def format_message(message: str, command: click.Command) -> str:
    """Format `message` with the options of `command`. A reference that has no option keeps Python's spelling."""
    return "".join(_format_part(part, command) for part in Message(message).parts)


def _format_part(part: MessagePart, command: click.Command) -> str:
    match part:
        case Keywords(arguments):
            return format_options(arguments)
        case Call():
            return _format_call(part, command) or str(part)
        case Parameter(name) | Keyword(name) if option := _find_option(name, command):
            if isinstance(part, Keyword) and part.value is not ...:
                return _format_option(name, part.value)
            if isinstance(part, Parameter) and name in _FLAG_BY_PARAMETER:
                return _FLAG_BY_PARAMETER[name]
            return max(option.opts, key=len)
    return str(part)


def _find_option(parameter: str, command: click.Command) -> click.Option | None:
    """Return the option of `command` that sets the library's `parameter`, or None."""
    name = _OPTION_NAME_BY_PARAMETER.get(parameter, parameter)
    return next((option for option in command.params if isinstance(option, click.Option) and option.name == name), None)


def _format_call(call: Call, command: click.Command) -> str | None:
    """Return the equivalent of `call` on the command line, or None if it has none or is an option `command` lacks."""
    spelling = SPELLING_BY_FUNCTION.get(call.name)
    if spelling is None:
        return None
    first_word = spelling.split()[0]
    if first_word.startswith("--") and not any(first_word in parameter.opts for parameter in command.params):
        return None
    return spelling.format(arguments=call.arguments or "COLUMN")


def format_options(arguments: Mapping[str, object]) -> str:
    """Format keyword arguments of the library as options, quoted for a shell."""
    return " ".join(_format_option(name, value) for name, value in arguments.items())


def _format_option(parameter: str, value: object) -> str:
    """Format one keyword argument as an option with its value, or as a repeated option."""
    dashed_name = parameter.replace("_", "-")
    if isinstance(value, bool):
        regular_flag = f"--{dashed_name}" if value else f"--no-{dashed_name}"
        return _FLAG_BY_BOOLEAN_ARGUMENT.get((parameter, value), regular_flag)

    flag = _FLAG_BY_PARAMETER.get(parameter, f"--{dashed_name}")
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if parameter == "missing":  # with "=", since a label such as "-" would be taken for an option
        return " ".join(f"{flag}={shlex.quote(str(label))}" for label in values)
    if parameter in ("sep", "item_sep", "decimal", "sheet"):  # these take their text as it is, even a comma
        return f"{flag} {shlex.quote(_NAME_BY_SEPARATOR.get(str(value), str(value)))}"
    return f"{flag} {shlex.quote(_format_csv_row(values))}"


def _format_csv_row(values: list[object]) -> str:
    line = StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()
