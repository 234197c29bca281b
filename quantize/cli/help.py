"""Help text in which the options stand in titled groups."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import click

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


class GroupedOption(click.Option):
    def __init__(self, *names: Any, group: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.group = group

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        names_a_file = any(word in (self.metavar or "") for word in ("FILE", "PATH"))
        return (click.Path() if names_a_file else self.type).shell_complete(ctx, self, incomplete)

    def get_help_extra(self, ctx: click.Context) -> "click.types.OptionHelpExtra":
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)  # the help says it in words
        return extra


def option_group(title: str) -> Callable[..., Callable[[Decorated], Decorated]]:
    """Like `click.option`, for options that are listed under `title`."""
    return partial(click.option, cls=GroupedOption, group=title, show_default=True)


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", "Other"), []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=26)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"\n{self.epilog}")
