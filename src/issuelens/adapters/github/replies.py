"""Earlier replies, kept so that GitHub can confirm them for free.

None is used without that confirmation, which only credentials that may read it can get. So all credentials share them.
"""

import hashlib
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from issuelens.adapters.github.caches import RecentlyUsed
from issuelens.adapters.github.endpoints import JSON
from issuelens.adapters.github.responses import Response

_MEMORY_BYTES = 48 << 20
_ENTRY_OVERHEAD_BYTES = 1000
MAX_DISK_BYTES = 64 << 20
MAX_AGE_SECONDS = 7 * 24 * 3600
_BUSY_SECONDS = 0.2
_DIGEST = "<digest>"
# In a private repository these fields hold short-lived tokens. We read neither.
_TOKEN_FIELDS = re.compile(rb'("temp_clone_token":\s*")[^"]+|("download_url":\s*"[^"?]*)\?token=[^"]*')
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS replies (
        url TEXT, accept TEXT, used REAL, etag TEXT, link TEXT, media_type TEXT, body BLOB, PRIMARY KEY (url, accept)
    )
"""
_PRUNE = """
    DELETE FROM replies WHERE used < :oldest OR rowid IN (
        SELECT rowid FROM (SELECT rowid, sum(length(body)) OVER (ORDER BY used DESC, rowid DESC) AS total FROM replies)
        WHERE total > :room
    )
"""


@dataclass(frozen=True)
class Kept:
    etag: str
    link: str
    media_type: str
    body: bytes
    values: dict[Any, Any] = field(default_factory=dict)

    def etag_for(self, accept: str, authorization: str) -> str:
        return self.etag.replace(_DIGEST, _digest(accept, authorization, self.body))

    def confirmed_by(self, response: Response) -> Response:
        headers = {"link": self.link, **response.headers, "content-type": self.media_type}
        return replace(response, status=200, headers=headers, body=self.body, unchanged=True, values=self.values)


class Replies:
    """In memory, and with a `file`, from one process to the next."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._recent = RecentlyUsed[Kept](_MEMORY_BYTES)

    def get(self, url: str, accept: str) -> Kept | None:
        if (kept := self._recent.get((url, accept))) is None and self._file and self._file.exists():
            with _dispensable(self._file), closing(sqlite3.connect(self._file, timeout=_BUSY_SECONDS)) as database:
                query = "SELECT etag, link, media_type, body FROM replies WHERE url = ? AND accept = ?"
                if row := database.execute(query, (url, accept)).fetchone():
                    self._put(url, accept, kept := Kept(*row))
        return kept

    def keep(self, url: str, accept: str, authorization: str, response: Response) -> None:
        if response.status == 200 and response.complete and (etag := response.headers.get("etag")):
            etag = etag.replace(_digest(accept, authorization, response.body), _DIGEST)
            link, media_type = (response.headers.get(name, "") for name in ("link", "content-type"))
            self._put(url, accept, Kept(etag, link, media_type, response.body, response.values))
        else:
            self._recent.drop((url, accept))

    def save(self) -> None:
        """Once, at the end, so that no request waits for the disk."""
        now = time.time()
        rows = [
            (url, accept, now, kept.etag, kept.link, kept.media_type, _without_tokens(kept.body, accept))
            for (url, accept), kept in self._recent.items()
        ]
        if rows and self._file:
            with _dispensable(self._file):
                self._file.touch(0o600)
                with closing(sqlite3.connect(self._file, timeout=_BUSY_SECONDS)) as database, database:
                    database.execute(_SCHEMA)
                    database.executemany("REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
                    database.execute(_PRUNE, {"oldest": now - MAX_AGE_SECONDS, "room": MAX_DISK_BYTES})

    def _put(self, url: str, accept: str, kept: Kept) -> None:
        self._recent.put((url, accept), kept, 2 * len(kept.body) + _ENTRY_OVERHEAD_BYTES)  # raw, and decoded


def _digest(accept: str, authorization: str, body: bytes) -> str:
    """Most ETags depend on the token, and an App's changes with every process and every hour.

    GitHub does not document this recipe, so it is relied on only for a reply whose own ETag bore it out.
    """
    headers = "".join(f"{each}:" for each in (accept, authorization) if each)
    return hashlib.sha256(headers.encode() + body).hexdigest()


def _without_tokens(body: bytes, accept: str) -> bytes:
    return _TOKEN_FIELDS.sub(rb"\1\2", body) if accept == JSON and b"token" in body else body


@contextmanager
def _dispensable(file: Path) -> Iterator[None]:
    """A cache that is busy, full or damaged costs some requests, and never a run."""
    try:
        yield
    except (sqlite3.OperationalError, OSError):
        pass
    except sqlite3.DatabaseError:
        file.unlink(missing_ok=True)
