"""Picks the command, and turns its end into an exit status."""

import os
from importlib import import_module

import click

from quantize.cli import DONE, FAILED, WRONG_USAGE
from quantize.cli.output import explain, say
from quantize.errors import QuantizeError

SUBCOMMANDS = "palette", "segment", "report"
COMPLETION_VARIABLE = "_QUANTIZE_COMPLETE"


def load_command(name: str) -> click.Command:
    """Each is imported only when it runs."""
    return import_module(f"quantize.cli.{name}").command


def run(arguments: list[str]) -> int:
    """The exit status. Errors are one line, without click's usage text."""
    if os.environ.get(COMPLETION_VARIABLE):
        from quantize.cli.completion import complete

        return complete()
    named = arguments[:1] if arguments and arguments[0] in SUBCOMMANDS else []
    command = load_command(named[0] if named else "reduce")
    try:
        with command.make_context(
            " ".join(["quantize", *named]), arguments[len(named) :]
        ) as context:
            command.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_USAGE
    except click.UsageError as error:
        say(f"quantize: {error.format_message()}")
        return WRONG_USAGE
    except QuantizeError as error:
        say(f"quantize: {explain(error)}")
        return FAILED
    except BrokenPipeError:
        return FAILED
    return DONE
