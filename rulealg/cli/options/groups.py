"""Option groups: sections of a command's help whose values reach the command as one object."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import click

from rulealg.cli.options.values import parse_names

_MAX_OPTION_COLUMN_WIDTH = 34  # characters, in the help


class OptionGroup(NamedTuple):
    """A section of a command's help.

    Attributes
    ----------
    title : str
        The heading of the section.
    parameter : str
        The parameter of the command's function that receives the group.
    factory : callable
        Builds that argument. It is called with a keyword for each option of the group that the user gave.
    options : list of click.Option
        The options.
    """

    title: str
    parameter: str
    factory: Callable[..., object]
    options: list[click.Option]


class _GroupedCommand(click.Command):
    """A command whose function receives one argument for each `OptionGroup`, in place of the group's options."""

    groups: Sequence[OptionGroup] = ()

    def invoke(self, ctx: click.Context) -> object:
        arguments = dict(ctx.params)
        values_by_group = [
            {option.name: arguments.pop(option.name) for option in group.options} for group in self.groups
        ]
        for group, values in zip(self.groups, values_by_group):
            specified_values = {name: value for name, value in values.items() if _is_specified(value)}
            arguments[group.parameter] = group.factory(**specified_values)
        assert self.callback is not None
        return ctx.invoke(self.callback, **arguments)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options_by_title = {group.title: group.options for group in self.groups}
        grouped_options = set(chain.from_iterable(options_by_title.values()))
        ungrouped_options = [
            parameter
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option) and parameter not in grouped_options
        ]
        for title, options in {"Options": ungrouped_options, **options_by_title}.items():
            help_records = [record for option in options if (record := option.get_help_record(ctx))]
            with formatter.section(title):
                formatter.write_dl(help_records, col_max=_MAX_OPTION_COLUMN_WIDTH)


def _is_specified(value: object) -> bool:
    """Return whether the user gave an option. Otherwise its value is None, or an empty tuple if it is repeatable."""
    return value is not None and not (isinstance(value, tuple) and not value)


def define_command(name: str, *groups: OptionGroup) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator that turns a function into the command `name`, with the options of `groups`."""

    def build_command(function: Callable[..., None]) -> click.Command:
        command = click.command(name, cls=_GroupedCommand)(function)
        command.groups = groups
        command.params.extend(option for group in groups for option in group.options)
        return command

    return build_command


def create_option(
    flags: str,
    metavar: str,
    help: str,
    parse: click.ParamType[Any] | Callable[[str], object] | None = None,
    *,
    multiple: bool = False,
) -> click.Option:
    """Return an option that takes a value.

    Parameters
    ----------
    flags : str
        The spellings of the option, separated by spaces, such as "-n --top".
    metavar : str
        The placeholder for the value in the help.
    help : str
        The description in the help.
    parse : click.ParamType or callable, optional
        Converts the text of the value. The message of a `ValueError` is shown to the user.
    multiple : bool, default False
        Whether the option may be repeated, in which case its value is a tuple.
    """
    return click.Option(flags.split(), metavar=metavar, help=help, type=parse, multiple=multiple)


def create_flag(flags: str, help: str) -> click.Option:
    """Return a boolean option, such as "--pad" or "--ids/--no-ids", whose value is None unless the user gives it."""
    return click.Option(flags.split(), help=help, is_flag=True, default=None)


def create_choice_option(flags: str, choices: Sequence[str], help: str, *, multiple: bool = False) -> click.Option:
    """Return an option whose value is one of `choices`, which its help lists."""
    help_with_choices = f"{help} One of: {', '.join(choices)}."
    return create_option(flags, "NAME", help_with_choices, click.Choice(choices), multiple=multiple)


def create_columns_option(flags: str, help: str) -> click.Option:
    """Return a repeatable option that takes names separated by commas. Its value is one list of all, or None."""

    def concatenate_names(ctx: click.Context, param: click.Parameter, lists: Sequence[list[str]]) -> list[str] | None:
        return list(chain.from_iterable(lists)) or None

    return click.Option(
        flags.split(), metavar="COLUMNS", help=help, type=parse_names, multiple=True, callback=concatenate_names
    )
