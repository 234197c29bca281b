"""Shell completion, through click's own protocol."""

import os
from glob import escape, glob

import click
from click.shell_completion import CompletionItem, shell_complete

from quantize.cli.dispatch import COMPLETION_VARIABLE, SUBCOMMANDS, load_command


def _command_or_file(
    _context: click.Context, _argument: click.Parameter, typed: str
) -> list[CompletionItem]:
    """Shells cannot mix words with file names, so a command is offered where no file fits."""
    names = [name for name in SUBCOMMANDS if typed and name.startswith(typed)]
    if names and not glob(escape(typed) + "*"):
        return list(map(CompletionItem, names))
    return [CompletionItem(typed, type="file")]


def complete() -> int:
    """Answer the shell's request. Returns the exit status."""
    words = os.environ.get("COMP_WORDS", "").split()
    command = load_command("reduce")
    if words[1:2] and words[1] in SUBCOMMANDS:
        command = click.Group(commands={words[1]: load_command(words[1])})
    elif len(words) <= 2:
        command.params[0]._custom_shell_complete = _command_or_file
    return shell_complete(
        command, {}, "quantize", COMPLETION_VARIABLE, os.environ[COMPLETION_VARIABLE]
    )
