"""An index or its vectors on disk. Both can be rebuilt, so a file that cannot be read or written is no error."""

import io
import secrets
import time
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile, ZipInfo

import msgspec
import numpy as np

T = TypeVar("T")
_ABANDONED_SECONDS = 600
_DAMAGE = (OSError, EOFError, LookupError, ValueError, RuntimeError, BadZipFile, zlib.error, msgspec.DecodeError)


def load(path: Path, kind: type[T], edition: int) -> T | None:
    """A file of another edition is ignored, and so is one that fails its checksums."""
    with suppress(*_DAMAGE), ZipFile(path) as file:

        def array(_: type, name: str) -> Any:
            return np.load(io.BytesIO(file.read(name)), allow_pickle=False)

        return msgspec.msgpack.decode(file.read(f"edition {edition}"), type=kind, dec_hook=array)
    return None


def save(path: Path, value: object, edition: int) -> None:
    """Readers see the old file or the new one, whoever else is writing and whenever this process is killed."""
    draft = path.with_suffix(f".{secrets.token_hex(6)}.part")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        for other in path.parent.glob("*.part"):
            if other.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                other.unlink()
        with ZipFile(draft, "w") as file:
            content = msgspec.msgpack.encode(value, enc_hook=partial(_stored, file))
            file.writestr(ZipInfo(f"edition {edition}"), content)  # undated, so that equal indexes are equal files
        draft.replace(path)


def discard(path: Path | None) -> None:
    if path:
        with suppress(OSError):
            path.unlink()


def _stored(file: ZipFile, array: Any) -> str:
    """Each array is a member of its own, so that no second copy of the whole index is ever in memory."""
    with file.open(name := str(len(file.filelist)), "w", force_zip64=True) as member:
        np.save(member, array, allow_pickle=False)
    return name
