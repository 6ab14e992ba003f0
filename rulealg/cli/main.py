"""The entry point: the list of commands, and the exit status of each kind of failure."""

import os
import sys
from io import TextIOWrapper

import click

from rulealg.cli.commands.describe import describe_data
from rulealg.cli.commands.explore import write_explorer_page
from rulealg.cli.commands.migrate import migrate_pickle
from rulealg.cli.commands.mining import mine_itemsets, mine_rules, mine_utility_itemsets
from rulealg.cli.commands.show import show_saved_file
from rulealg.cli.commands.sql import run_statement
from rulealg.cli.commands.subgroups import mine_subgroups, mine_with_hedwig
from rulealg.cli.commands.violations import list_violations
from rulealg.cli.commands.warmup import compile_kernels
from rulealg.cli.output.messages import print_error, print_message, print_warnings_as_notes

_EXIT_FAILURE = 1
_EXIT_INTERRUPTED = 130  # 128 + SIGINT
_EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE


class _CommandGroup(click.Group):
    """A group that lists its commands in the order of definition, and reports any error on one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            with print_warnings_as_notes():
                return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit:
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail again
            ctx.exit(_EXIT_BROKEN_PIPE)
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get("RULEALG_TRACEBACK"):
                raise
            if _is_caused_by_interrupt(error):
                print_message("interrupted.")
                ctx.exit(_EXIT_INTERRUPTED)
            print_error(error, self.commands.get(ctx.invoked_subcommand or "", self))
            ctx.exit(_EXIT_FAILURE)


def _is_caused_by_interrupt(error: BaseException | None) -> bool:
    """Return whether `error` is Ctrl-C, or the error that DuckDB or click raised in response to it."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_caused_by_interrupt(error.__context__))


@click.group(
    "rulealg",
    cls=_CommandGroup,
    commands=[
        describe_data,
        mine_itemsets,
        mine_rules,
        mine_utility_itemsets,
        mine_subgroups,
        mine_with_hedwig,
        show_saved_file,
        write_explorer_page,
        list_violations,
        run_statement,
        migrate_pickle,
        compile_kernels,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="rulealg", message="rulealg %(version)s")
def program() -> None:
    """Find frequent itemsets, association rules and subgroups in a file of baskets or a table.

    \b
      rulealg describe baskets.csv
      rulealg rules baskets.csv --min-support 1% --min-confidence 0.5
      rulealg rules sales.csv --group-by order --items product -s 1% -o shop.rulealg
      rulealg show shop.rulealg --where 'lift > 2' --sort lift -o best.xlsx

    Results are a table on a terminal and CSV in a pipe. Each command has its own --help.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run the command with `arguments`, by default those of the process, and exit with its status."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(program.main(arguments, "rulealg", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        command_path = error.ctx.command_path if error.ctx else "rulealg"
        print_message(f"error: {error.format_message()} See: {command_path} --help")
        sys.exit(error.exit_code)
