"""Local files that the user names."""

from pathlib import Path

from issuelens.domain.errors import Misconfigured


def read_up_to(path: Path, max_bytes: int) -> bytes:
    """Reads at most `max_bytes` + 1 bytes, so that the caller can tell if the file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(max_bytes + 1)
    except OSError as error:
        raise Misconfigured(f"{path} cannot be read ({error.strerror}); check the path.") from None
