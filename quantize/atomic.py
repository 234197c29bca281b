"""Writing a file so that it appears whole or not at all."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def _take_over(path: Path, old: os.stat_result) -> None:
    """The old file's owner and permissions, as far as this user and this disk allow."""
    with suppress(OSError, AttributeError):
        os.chown(path, old.st_uid, old.st_gid)
    with suppress(PermissionError):
        path.chmod(stat.S_IMODE(old.st_mode))


def write_atomically(
    path: Path,
    data: bytes,
    *,
    like: os.stat_result | None = None,
    replace: bool = True,
    mode: int = 0o666,
    durable: bool = False,
) -> None:
    """Write under a hidden name, then rename. Without `replace`, a taken name is an error.

    `like` is the status of a user's file that is being replaced. `durable` waits for the disk,
    so that a power cut cannot lose both the old content and the new.
    """
    hidden = path.with_name(f".quantize-{os.urandom(8).hex()}.tmp")
    try:
        with open(hidden, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if like is not None:
                _take_over(hidden, like)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if not replace:
            try:
                # Unlike a rename, a link fails if another process took the name meanwhile.
                os.link(hidden, path)
                return
            except OSError:  # or the disk has no hard links
                if os.path.lexists(path):
                    raise FileExistsError(path) from None
        os.replace(hidden, path)
    finally:
        with suppress(OSError):
            hidden.unlink()
