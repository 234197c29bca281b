"""Writing a file so that it appears whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(
    path: Path, data: bytes, *, mode: int | None = None, replace: bool = True
) -> None:
    """Write under a hidden name, then rename. Without `replace`, a taken name is an error."""
    hidden = path.with_name(f".quantize-{os.urandom(8).hex()}.tmp")
    try:
        with open(hidden, "xb") as file:
            if mode is not None:
                with suppress(PermissionError):  # some disks have no permissions to set
                    hidden.chmod(mode)
            file.write(data)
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
