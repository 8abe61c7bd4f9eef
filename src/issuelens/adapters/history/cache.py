"""An index or its vectors on disk. Both can be rebuilt, so a file that cannot be read or written is no error."""

import io
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import msgspec
import numpy as np

T = TypeVar("T")
_ABANDONED_SECONDS = 600
_CHECKSUM_BYTES = 4


def load(path: Path, kind: type[T], edition: int) -> T | None:
    """`edition` seeds the checksum, so a file of another edition is ignored."""
    with suppress(OSError, msgspec.DecodeError):
        content = memoryview(path.read_bytes())
        if content[:_CHECKSUM_BYTES] == _checksum(payload := content[_CHECKSUM_BYTES:], edition):
            return msgspec.msgpack.decode(payload, type=kind, dec_hook=_array)
    return None


def save(path: Path, value: object, edition: int) -> None:
    """Readers see the old file or the new one, whoever else is writing and whenever this process is killed."""
    payload = msgspec.msgpack.encode(value, enc_hook=_bytes)
    draft = path.with_suffix(f".{secrets.token_hex(6)}.part")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        for other in path.parent.glob("*.part"):
            if other.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                other.unlink()
        with draft.open("wb") as file:
            file.writelines([_checksum(payload, edition), payload])
        draft.replace(path)


def discard(path: Path | None) -> None:
    if path:
        with suppress(OSError):
            path.unlink()


def _checksum(payload: bytes | memoryview, edition: int) -> bytes:
    return crc32(payload, edition).to_bytes(_CHECKSUM_BYTES)


def _bytes(array: Any) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _array(_: type, content: bytes) -> Any:
    return np.load(io.BytesIO(content), allow_pickle=False)
