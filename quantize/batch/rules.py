"""The rules of a run over files, checked once."""

from dataclasses import dataclass

from quantize.errors import InvalidValueError
from quantize.files.formats import named_format
from quantize.options import Options

CONFLICTS = (
    ("force", "skip_existing", "one replaces existing outputs, the other leaves them"),
    ("in_place", "skip_existing", "in place, every output exists"),
    ("in_place", "format", "a file keeps its format in place"),
    ("shared_palette", "in_place", "a file that is kept would not have the palette"),
    ("shared_palette", "only_smaller", "a file that is kept would not have the palette"),
)


@dataclass(frozen=True)
class Rules:
    format: str | None = None
    exclude: tuple[str, ...] = ()
    force: bool = False
    skip_existing: bool = False
    dry_run: bool = False
    only_smaller: bool = False
    in_place: bool = False
    shared_palette: bool = False
    takes_arrays: bool = False  # whether .npy files count as pictures in a folder

    def __post_init__(self) -> None:
        if self.format is not None:
            named_format(self.format)
        for first, second, reason in CONFLICTS:
            if getattr(self, first) and getattr(self, second):
                pair = f"--{first} and --{second}".replace("_", "-")
                raise InvalidValueError(f"{pair} do not go together: {reason}")

    def check_against(self, options: Options) -> None:
        if self.shared_palette and (options.max_bytes or options.quality is not None):
            raise InvalidValueError(
                "--shared-palette leaves -k auto, --quality and --max-size no choice"
            )
