"""The mirror, in the shared database. Each write takes a higher revision, so that an index can catch up."""

import asyncio
import secrets
import time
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
from issuelens.domain.history.mirror import (
    IMPORTED,
    Mark,
    MirrorStatus,
    Precedent,
    SyncState,
    Thread,
    latest,
    precedent_of,
)
from issuelens.domain.history.threads import Fix, Remark, fixes_claimed_by, is_on_pull_request, remark_of
from issuelens.domain.search.words import Searchable
from issuelens.domain.tracker.issues import Comment, Issue, Repository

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
    Column("remarks", Text),
    Index("mirrored_issues_by_revision", "mirror", "revision"),
)
fixes = Table(
    "mirrored_fixes",
    metadata,
    Column("mirror", Text, ForeignKey("mirrors.key", ondelete="CASCADE"), primary_key=True),
    *(Column(name, Integer, primary_key=True) for name in ("pull", "number")),
    Column("fix", Text, nullable=False),
)
_HEADS = select(*(column for column in mirrors.c if column.name != "backtest"))
_HEAD = _HEADS.where(mirrors.c.key == bindparam("key"))
_NAMED = _HEADS.where(mirrors.c.name == bindparam("name"))
_COUNT = (
    mirrors.update()
    .where(mirrors.c.key == bindparam("mirror"))
    .values(revision=bindparam("next"), issues=mirrors.c.issues + bindparam("added"))
)
_ALL = select(*mirrored.c["number", "issue", "marks", "remarks"]).where(mirrored.c.mirror == bindparam("key"))
_ISSUES = select(mirrored.c.issue).where(mirrored.c.mirror == bindparam("key"), mirrored.c.issue.is_not(None))
_FIXES = select(fixes.c.fix).where(fixes.c.mirror == bindparam("key")).order_by(fixes.c.pull)
_DROP_FIXES = fixes.delete().where(fixes.c.mirror == bindparam("key"))
_SOME = _ALL.where(mirrored.c.number.in_(bindparam("numbers", expanding=True)))
_SINCE = _ALL.where(mirrored.c.revision > bindparam("revision"))
_AT_ONCE = 5000
_SEARCHED_LATELY = 3
"""How many of the most recently searched mirrors keep their text in memory."""
_issue, _marks = msgspec.json.Decoder(Issue), msgspec.json.Decoder(tuple[Mark, ...])
_remarks, _fix = msgspec.json.Decoder(tuple[Remark, ...]), msgspec.json.Decoder(Fix)


class Entry(Struct, frozen=True):
    issue: Issue | None = None
    """None once it is gone, and while only its marks or comments have arrived."""
    marks: tuple[Mark, ...] = ()
    remarks: tuple[Remark, ...] = ()


class Changes(Struct, frozen=True):
    token: str
    """A random id. It changes if the mirror is made anew, as when the database is replaced."""
    revision: int
    everything: bool
    precedents: list[Precedent]
    gone: list[int]


class _Texts(Struct, frozen=True):
    """A mirror at one revision, made ready for searching."""

    token: str = ""
    revision: int = 0
    issues: dict[int, Searchable] = {}

    def after(self, changes: Changes) -> "_Texts":
        issues = {} if changes.everything else dict(self.issues)
        for number in changes.gone:
            issues.pop(number, None)
        issues |= {each.issue.number: Searchable.of(each.issue, each.remarks) for each in changes.precedents}
        return _Texts(changes.token, changes.revision, issues)


class SqlMirror:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._texts: dict[str, _Texts] = {}
        # Built once, since building a statement costs more than running it.
        self._open = database.upsert(mirrors, "name", "repository").returning(mirrors.c.revision)
        self._open_and_sync = database.upsert(mirrors, "name", "repository", "sync").returning(mirrors.c.revision)
        self._overwrite = database.upsert(mirrored, "revision", "issue", "marks", "remarks")

    async def remember(
        self,
        repository: Repository,
        issues: Sequence[Issue] = (),
        marks: Sequence[Mark] = (),
        sync: SyncState | None = None,
        *,
        comments: Sequence[Comment] = (),
    ) -> None:
        news = _entries([each for each in issues if not each.is_pull_request], marks, comments)
        await self._change(repository, news, _merged, sync, [each for each in issues if each.is_pull_request])

    async def remember_own_writes(self, repository: str, marks: Sequence[Mark]) -> None:
        named = await self._database.look_up(lambda db: db.execute(_NAMED, {"name": repository.lower()}).all())
        for status in map(_status, named):
            if status.repository.host != IMPORTED:
                await self.remember(status.repository, marks=marks)

    async def forget(self, repository: Repository, numbers: Collection[int]) -> None:
        await self._change(repository, dict.fromkeys(numbers, Entry()), _overwritten)

    async def forget_comments(self, repository: Repository, number: int, ids: Collection[int]) -> None:
        def without(held: Entry, _: Entry) -> Entry:
            return replace(held, remarks=tuple(each for each in held.remarks if each.id not in ids))

        await self._change(repository, {number: Entry()}, without)

    async def load(
        self,
        repository: Repository,
        issues: Sequence[Issue],
        marks: Sequence[Mark],
        comments: Sequence[Comment] = (),
        pulls: Sequence[Issue] = (),
        *,
        keep_others: bool = False,
    ) -> int:
        news = _entries(issues, marks, comments)
        others = [] if keep_others else [each.number for each in await self.issues(repository)]
        gone = {number: Entry() for number in others if number not in news}
        await self._change(repository, news | gone, _overwritten, pulls=pulls, keep_other_pulls=keep_others)
        return len(gone)

    async def issues(self, repository: Repository) -> list[Issue]:
        query, key = _ISSUES.order_by(mirrored.c.number), {"key": key_of(repository)}
        return await self._database.read(lambda db: [_issue_of(each, repository) for each in db.scalars(query, key)])

    async def threads(self, repository: Repository, numbers: Collection[int] | None = None) -> list[Thread]:
        def read(db: Connection) -> list[Thread]:
            claimed = defaultdict(list)
            for fix in map(_fix.decode, db.scalars(_FIXES, {"key": key_of(repository)})):
                claimed[fix.issue].append(fix)
            held = sorted(_held(db, repository, numbers).items())
            return [Thread(each.issue, each.remarks, each.marks, tuple(claimed[n])) for n, each in held if each.issue]

        return await self._database.read(read)

    async def searchable(self, repository: Repository) -> Sequence[Searchable]:
        held = self._texts.get(key := key_of(repository), _Texts())
        texts = await asyncio.to_thread(held.after, await self._changes(repository, held.token, held.revision))
        others = [each for each in self._texts.items() if each[0] != key]
        self._texts = dict([*others, (key, texts)][-_SEARCHED_LATELY:])
        return list(texts.issues.values())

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
            in_order = (each for _, each in sorted(entries.items()))
            precedents = [precedent_of(each.issue, each.marks, each.remarks) for each in in_order if each.issue]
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
        pulls: Sequence[Issue] = (),
        *,
        keep_other_pulls: bool = True,
    ) -> None:
        claims = {pull.number: list(fixes_claimed_by(pull)) for pull in sorted(pulls, key=lambda each: each.updated_at)}
        key, naming = key_of(repository), {"name": repository.name.lower(), "repository": as_json(repository)}
        naming |= {"sync": as_json(sync)} if sync else {}
        fresh = {"key": key, "token": secrets.token_hex(8), "sync": "{}", "revision": 0, "issues": 0}

        def write(db: Connection) -> None:
            # This locks the mirror's row, so revisions commit in their order.
            last = db.execute(self._open_and_sync if sync else self._open, fresh | naming).scalar_one()
            # From the clock, since after a backup is restored a counter would repeat revisions that an index has seen.
            revision = max(last + 1, time.time_ns() // 1000)
            if not keep_other_pulls:
                db.execute(_DROP_FIXES, {"key": key})
            _replace_fixes(db, key, claims)
            held = defaultdict(Entry, _held(db, repository, news))
            after = {
                number: entry for number, new in news.items() if (entry := combine(held[number], new)) != held[number]
            }
            if not after:
                return
            rows = [
                {"number": number, "issue": entry.issue and as_json(entry.issue), "marks": as_json(entry.marks)}
                | {"remarks": as_json(entry.remarks), "mirror": key, "revision": revision}
                for number, entry in after.items()
            ]
            db.execute(self._overwrite, rows)
            added = sum(bool(entry.issue) - bool(held[number].issue) for number, entry in after.items())
            db.execute(_COUNT, {"mirror": key, "next": revision, "added": added})

        await self._database.write(write)


def key_of(repository: Repository) -> str:
    return f"{repository.host}/{repository.id}"


def _replace_fixes(db: Connection, key: str, claims: dict[int, list[Fix]]) -> None:
    """Replaces all of each pull request's claims, since an edit may have withdrawn one."""
    if claims:
        db.execute(_DROP_FIXES.where(fixes.c.pull == bindparam("each")), [{"key": key, "each": n} for n in claims])
    if found := [fix for each in claims.values() for fix in each]:
        rows = [{"mirror": key, "pull": fix.pull, "number": fix.issue, "fix": as_json(fix)} for fix in found]
        db.execute(fixes.insert(), rows)


def _entries(issues: Iterable[Issue], marks: Iterable[Mark], comments: Iterable[Comment]) -> dict[int, Entry]:
    newest = {issue.number: issue for issue in sorted(issues, key=lambda issue: issue.updated_at)}
    marked, said = defaultdict(list), defaultdict(list)
    for mark in marks:
        marked[mark.number].append(mark)
    for comment in comments:
        if not is_on_pull_request(comment):
            said[comment.issue_number].append(remark_of(comment))
    return {n: Entry(newest.get(n), latest(marked[n]), _thread(said[n])) for n in {*newest, *marked, *said}}


def _thread(remarks: Iterable[Remark]) -> tuple[Remark, ...]:
    """The latest copy of each, oldest first."""
    newest = {each.id: each for each in sorted(remarks, key=lambda each: each.updated_at)}
    return tuple(sorted(newest.values(), key=lambda each: (each.created_at, each.id)))


def _merged(held: Entry, new: Entry) -> Entry:
    stale = new.issue is None or (held.issue is not None and held.issue.updated_at > new.issue.updated_at)
    return Entry(
        held.issue if stale else new.issue, latest(held.marks + new.marks), _thread(held.remarks + new.remarks)
    )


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
    for number, stored, marks, remarks in rows:
        issue = _issue_of(stored, repository) if stored else None
        yield number, Entry(issue, _marks.decode(marks), _remarks.decode(remarks or "[]"))


def _issue_of(stored: str, repository: Repository) -> Issue:
    """Under the repository's present name, which may have changed since."""
    issue = _issue.decode(stored)
    return issue if issue.repository == repository.name else replace(issue, repository=repository.name)
