"""The mirror, in the shared database. Each write takes the next revision, so that an index can catch up."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import BigInteger, Column, Connection, ForeignKey, Index, Integer, Row, Table, Text, bindparam, select

from issuelens.adapters.store.columns import as_json, metadata
from issuelens.adapters.store.database import Database
from issuelens.domain.history.backtest import Backtest
from issuelens.domain.history.mirror import IMPORTED, Mark, MirrorStatus, Precedent, SyncState, latest, precedent_of
from issuelens.domain.tracker.issues import Issue, Repository

mirrors = Table(
    "mirrors",
    metadata,
    Column("key", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("name", "repository", "token", "sync")),
    Column("revision", BigInteger, nullable=False),
    Column("issues", Integer, nullable=False),
    Column("backtest", Text),
)
mirrored = Table(
    "mirrored_issues",
    metadata,
    Column("mirror", Text, ForeignKey("mirrors.key", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("issue", Text),
    Column("marks", Text, nullable=False),
    Index("mirrored_issues_by_revision", "mirror", "revision"),
)
_HEADS = select(*(column for column in mirrors.c if column.name != "backtest"))
_HEAD = _HEADS.where(mirrors.c.key == bindparam("key"))
_NAMED = _HEADS.where(mirrors.c.name == bindparam("name"))
_COUNT = (
    mirrors.update()
    .where(mirrors.c.key == bindparam("mirror"))
    .values(revision=bindparam("next"), issues=mirrors.c.issues + bindparam("added"))
)
_ALL = select(mirrored.c.number, mirrored.c.issue, mirrored.c.marks).where(mirrored.c.mirror == bindparam("key"))
_SOME = _ALL.where(mirrored.c.number.in_(bindparam("numbers", expanding=True)))
_SINCE = _ALL.where(mirrored.c.revision > bindparam("revision"))
_AT_ONCE = 5000
_issue, _marks = msgspec.json.Decoder(Issue), msgspec.json.Decoder(tuple[Mark, ...])


class Entry(Struct, frozen=True):
    issue: Issue | None = None
    """None once it is gone, and while only its marks have arrived."""
    marks: tuple[Mark, ...] = ()


class Changes(Struct, frozen=True):
    token: str
    """Tells this mirror from another of the same repository, such as that of a database which was replaced."""
    revision: int
    everything: bool
    precedents: list[Precedent]
    gone: list[int]


class SqlMirror:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Built once, since building a statement costs more than running it.
        self._open = _upsert(database, mirrors, "name", "repository").returning(mirrors.c.revision)
        self._open_and_sync = _upsert(database, mirrors, "name", "repository", "sync").returning(mirrors.c.revision)
        self._overwrite = _upsert(database, mirrored, "revision", "issue", "marks")

    async def remember(
        self,
        repository: Repository,
        issues: Sequence[Issue] = (),
        marks: Sequence[Mark] = (),
        sync: SyncState | None = None,
    ) -> None:
        news = _entries([each for each in issues if not each.is_pull_request], marks)
        await self._change(repository, news, _merged, sync)

    async def remember_own_writes(self, repository: str, marks: Sequence[Mark]) -> None:
        named = await self._database.look_up(lambda db: db.execute(_NAMED, {"name": repository.lower()}).all())
        for status in map(_status, named):
            if status.repository.host != IMPORTED:
                await self.remember(status.repository, marks=marks)

    async def forget(self, repository: Repository, numbers: Collection[int]) -> None:
        await self._change(repository, dict.fromkeys(numbers, Entry()), _overwritten)

    async def load(
        self, repository: Repository, issues: Sequence[Issue], marks: Sequence[Mark], *, keep_others: bool = False
    ) -> int:
        news = _entries(issues, marks)
        others = [] if keep_others else [each.number for each in await self.issues(repository)]
        gone = {number: Entry() for number in others if number not in news}
        await self._change(repository, news | gone, _overwritten)
        return len(gone)

    async def issues(self, repository: Repository) -> list[Issue]:
        entries = await self._read(repository)
        return [entry.issue for _, entry in sorted(entries.items()) if entry.issue]

    async def status(self, repository: Repository) -> MirrorStatus:
        head = await self._database.look_up(lambda db: _head(db, repository))
        return replace(_status(head), repository=repository) if head else MirrorStatus(repository)

    async def mirrors(self) -> list[MirrorStatus]:
        in_order = _HEADS.order_by(mirrors.c.name, mirrors.c.key)
        return list(map(_status, await self._database.read(lambda db: db.execute(in_order).all())))

    async def keep_backtest(self, repository: Repository, backtest: Backtest) -> None:
        update = mirrors.update().where(mirrors.c.key == key_of(repository)).values(backtest=as_json(backtest))
        await self._database.write(lambda db: db.execute(update))

    async def last_backtest(self, repository: Repository) -> Backtest | None:
        query = select(mirrors.c.backtest).where(mirrors.c.key == key_of(repository))
        stored = await self._database.read(lambda db: db.scalar(query))
        return msgspec.json.decode(stored, type=Backtest) if stored else None

    async def _changes(self, repository: Repository, token: str = "", revision: int = 0) -> Changes:
        """What changed since `revision`; everything, if that was not a revision of this mirror."""

        def read(db: Connection) -> Changes:
            if (head := _head(db, repository)) is None:
                return Changes("", 0, True, [], [])
            since = revision if head.token == token and head.revision >= revision else 0
            rows = db.execute(_SINCE, {"key": head.key, "revision": since}) if since < head.revision else ()
            entries = dict(_decoded(rows, repository))
            precedents = [precedent_of(each.issue, each.marks) for _, each in sorted(entries.items()) if each.issue]
            gone = [number for number, each in entries.items() if each.issue is None]
            return Changes(head.token, head.revision, since == 0, precedents, gone)

        return await self._database.read(read)

    async def _read(self, repository: Repository, numbers: Collection[int] | None = None) -> dict[int, Entry]:
        return await self._database.read(lambda db: _held(db, repository, numbers))

    async def _change(
        self,
        repository: Repository,
        news: dict[int, Entry],
        combine: Callable[[Entry, Entry], Entry],
        sync: SyncState | None = None,
    ) -> None:
        key, naming = key_of(repository), {"name": repository.name.lower(), "repository": as_json(repository)}
        naming |= {"sync": as_json(sync)} if sync else {}
        fresh = {"key": key, "token": secrets.token_hex(8), "sync": "{}", "revision": 0, "issues": 0}

        def write(db: Connection) -> None:
            # This locks the mirror's row, so revisions commit in their order.
            revision = db.execute(self._open_and_sync if sync else self._open, fresh | naming).scalar_one() + 1
            held = defaultdict(Entry, _held(db, repository, news))
            after = {
                number: entry for number, new in news.items() if (entry := combine(held[number], new)) != held[number]
            }
            if not after:
                return
            rows = [
                {"number": number, "issue": entry.issue and as_json(entry.issue), "marks": as_json(entry.marks)}
                | {"mirror": key, "revision": revision}
                for number, entry in after.items()
            ]
            db.execute(self._overwrite, rows)
            added = sum(bool(entry.issue) - bool(held[number].issue) for number, entry in after.items())
            db.execute(_COUNT, {"mirror": key, "next": revision, "added": added})

        await self._database.write(write)


def key_of(repository: Repository) -> str:
    return f"{repository.host}/{repository.id}"


def _upsert(database: Database, table: Table, *changing: str) -> Any:
    insert = database.insert(table)
    return insert.on_conflict_do_update(
        index_elements=table.primary_key, set_={name: insert.excluded[name] for name in changing}
    )


def _entries(issues: Iterable[Issue], marks: Iterable[Mark]) -> dict[int, Entry]:
    newest = {issue.number: issue for issue in sorted(issues, key=lambda issue: issue.updated_at)}
    by_number = defaultdict(list)
    for mark in marks:
        by_number[mark.number].append(mark)
    return {number: Entry(newest.get(number), latest(by_number[number])) for number in {*newest, *by_number}}


def _merged(held: Entry, new: Entry) -> Entry:
    stale = new.issue is None or (held.issue is not None and held.issue.updated_at > new.issue.updated_at)
    return Entry(held.issue if stale else new.issue, latest(held.marks + new.marks))


def _overwritten(_: Entry, new: Entry) -> Entry:
    return new


def _head(db: Connection, repository: Repository) -> Row[Any] | None:
    return db.execute(_HEAD, {"key": key_of(repository)}).first()


def _status(head: Row[Any]) -> MirrorStatus:
    decode = msgspec.json.decode
    return MirrorStatus(decode(head.repository, type=Repository), head.issues, decode(head.sync, type=SyncState))


def _held(db: Connection, repository: Repository, numbers: Collection[int] | None) -> dict[int, Entry]:
    key = {"key": key_of(repository)}
    if numbers is None:
        return dict(_decoded(db.execute(_ALL, key), repository))
    wanted = list(numbers)
    batches = (wanted[start : start + _AT_ONCE] for start in range(0, len(wanted), _AT_ONCE))
    return dict(_decoded((row for each in batches for row in db.execute(_SOME, key | {"numbers": each})), repository))


def _decoded(rows: Iterable[Any], repository: Repository) -> Iterator[tuple[int, Entry]]:
    for number, stored, marks in rows:
        issue = _issue.decode(stored) if stored else None
        if issue and issue.repository != repository.name:  # it was renamed since
            issue = replace(issue, repository=repository.name)
        yield number, Entry(issue, _marks.decode(marks))
