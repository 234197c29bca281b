"""The errors that bad input raises. Each is also the fitting built-in error."""

from numbers import Integral, Real


class QuantizeError(Exception):
    """Base of every error that this package raises on purpose."""

    source: str | None = None  # the file that the error is about, once that is known

    def __str__(self) -> str:
        message = super().__str__()
        return message if self.source is None else f"{self.source}: {message}"


class InvalidValueError(QuantizeError, ValueError):
    """An option or an array has a value that cannot be used."""


class InvalidTypeError(QuantizeError, TypeError):
    """An argument is the wrong kind of thing."""


class NotFittedError(QuantizeError, ValueError, AttributeError):
    """An estimator was used before `fit`."""


class FileError(QuantizeError, OSError):
    """A file could not be read or written."""


class BadFileError(FileError, ValueError):
    """A file's content is not what it should be."""


class BadImageError(BadFileError):
    """The data is not a picture that can be read faithfully."""


class BadPaletteError(BadFileError):
    """The data is not a palette."""


class OverBudgetError(InvalidValueError):
    """No result fits in the allowed number of bytes."""


class TooLargeError(BadImageError):
    """The picture has more pixels than the limit allows."""

    remedy = "raise PIL.Image.MAX_IMAGE_PIXELS"

    def __str__(self) -> str:
        return f"{super().__str__()}; if you trust it, {self.remedy}"


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class OutputExistsError(FileError, FileExistsError):
    """Writing would replace a file that has other content."""


class AccessError(FileError, PermissionError):
    """The system denied access to a file."""


class FolderError(FileError, IsADirectoryError):
    """A folder stands where a file is needed."""


def file_error(cause: OSError, context: str) -> FileError:
    """The system's error as ours, of the same built-in kind."""
    kinds: dict[type, type[FileError]] = {
        FileNotFoundError: MissingFileError,
        PermissionError: AccessError,
        IsADirectoryError: FolderError,
    }
    return kinds.get(type(cause), FileError)(f"{context}: {(cause.strerror or str(cause)).lower()}")


def check_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is a whole number in range."""
    if type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool)):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
        kind: type[QuantizeError] = InvalidValueError
    else:
        kind = InvalidTypeError
    span = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise kind(f"{name} must be a whole number {span}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float) -> float:
    """`value` as a float, if it is a number in range."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and low <= (number := float(value)) <= high:  # type: ignore[arg-type]
        return number
    kind = InvalidValueError if is_number else InvalidTypeError
    raise kind(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_same_size(what: str, shape: tuple[int, ...], picture: tuple[int, ...]) -> None:
    """Refuse a (H, W) companion that does not fit its picture. `what` opens the message."""
    if shape != picture:
        raise InvalidValueError(
            f"{what} {shape[1]}x{shape[0]}, but the picture is "
            f"{picture[1]}x{picture[0]}; make them the same size"
        )


def check_choice(name: str, value: object, choices: tuple[str | None, ...]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not (isinstance(value, str | None) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise InvalidValueError(f"{name} must be one of {listed}, not {value!r}")
