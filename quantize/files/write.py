"""Putting bytes on disk without losing anything that is already there."""

import os
import stat
from pathlib import Path

from quantize.atomic import write_atomically
from quantize.errors import FileError, FolderError, InvalidTypeError, OutputExistsError, file_error


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InvalidTypeError(f"a path is needed, not {type(path).__name__}")
    return Path(path)


def _holds(path: Path, data: bytes) -> bool:
    return path.stat().st_size == len(data) and path.read_bytes() == data


def _write(path: Path, data: bytes, force: bool, durable: bool) -> bool:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_atomically(Path(os.path.realpath(path)), data, replace=force)
            return True
        except FileExistsError:
            pass  # another process was quicker; judge its file like any other
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise FolderError("is a folder; give a file's name")
    if not stat.S_ISREG(mode):  # a pipe or a device is written to, never replaced
        with path.open("wb") as device:
            if device.isatty():
                raise FileError("is a terminal, which cannot show a picture's bytes; give a file")
            device.write(data)
    elif _holds(path, data):
        return False
    elif force:
        write_atomically(path.resolve(), data, like=path.stat(), durable=durable)
    else:
        raise OutputExistsError("exists with other content; use --force (force=True) to replace it")
    return True


def write_file(path: Path, data: bytes, force: bool, *, durable: bool = False) -> bool:
    """Write atomically, making folders as needed. False if the file already had these bytes."""
    try:
        return _write(path, data, force, durable)
    except OSError as cause:
        error = cause if isinstance(cause, FileError) else file_error(cause, "cannot be written")
        error.source = str(path)
        raise error from None
