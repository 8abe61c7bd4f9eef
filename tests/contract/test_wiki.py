"""The wiki port, in memory and against real Git."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest

from issuelens.adapters.in_memory.wiki import InMemoryWiki
from issuelens.adapters.wiki import GitWiki
from issuelens.domain.errors import NotFound
from issuelens.domain.wiki.snapshots import WikiMissing, WikiMoved
from tests.rigs.git_server import GitServer
from tests.rigs.wiki import token

NAME = "acme/widgets"
LOGO = b"\x89PNG\r\n\x1a\n\0\xff"


@pytest.fixture(params=["memory", "git"])
def site(request, tmp_path):
    """`edit` and `files` go around the port, as a person would. `another` is the port on another machine."""
    if request.param == "memory":
        wiki = InMemoryWiki()
        yield SimpleNamespace(
            wiki=wiki, edit=partial(wiki.edit, NAME), files=partial(wiki.files, NAME), another=lambda _: wiki
        )
        return
    with GitServer(tmp_path / "server") as server:
        yield SimpleNamespace(
            wiki=GitWiki(server.url, token, tmp_path / "cache"),
            edit=partial(server.commit, f"{NAME}.wiki"),
            files=partial(server.files, f"{NAME}.wiki"),
            another=lambda name: GitWiki(server.url, token, tmp_path / f"cache-{name}"),
        )
        server.fsck(f"{NAME}.wiki")


async def test_a_wiki_that_nobody_started_says_how_to_start_one(site):
    assert not await site.wiki.recently_missing(NAME)
    with pytest.raises(WikiMissing, match="save a first page"):
        await site.wiki.snapshot(NAME)
    assert await site.wiki.recently_missing(NAME.upper())

    site.edit({"Home.md": "Hello"})
    await site.wiki.snapshot(NAME)
    assert not await site.wiki.recently_missing(NAME)


async def test_reads_are_pinned_to_a_commit(site):
    first = site.edit({"Home.md": "One", "guide/Größe.md": "ß", "logo.png": LOGO})
    second = site.edit({"Home.md": "Two"})

    now, then = await site.wiki.snapshot(NAME), await site.wiki.snapshot(NAME, first)

    assert (now.sha, now.branch, now.pages) == (second, "master", ["Home.md", "guide/Größe.md"])
    assert await site.wiki.read(now, ["Home.md", "logo.png"]) == {"Home.md": b"Two", "logo.png": LOGO}
    assert await site.wiki.read(then, ["Home.md"]) == {"Home.md": b"One"}
    assert then.holds("guide/Größe.md", "ß")
    with pytest.raises(NotFound, match="has no commit"):
        await site.wiki.snapshot(NAME, "0" * 40)


async def test_history_is_newest_first_and_can_follow_a_page(site):
    shas = [site.edit(files, f"Edit {n}") for n, files in enumerate([{"A.md": "1"}, {"B.md": "1"}, {"A.md": "2"}])]
    snapshot = await site.wiki.snapshot(NAME)

    assert [each.message for each in await site.wiki.history(snapshot, 2)] == ["Edit 2", "Edit 1"]
    assert [each.sha for each in await site.wiki.history(snapshot, 9, "A.md")] == [shas[2], shas[0]]
    assert await site.wiki.history(snapshot, 9, "A.md/under.md") == []


async def test_one_commit_changes_its_pages_and_no_other_byte(site):
    others = {"logo.png": LOGO, "guide/Old.md": b"caf\xe9\r\n"}
    first = site.edit({"Home.md": "One", "gone/Only.md": "x", **others})

    files = {"Home.md": b"Two", "guide/deep/New.md": b"New", "gone/Only.md": None}
    sha = await site.wiki.commit(await site.wiki.snapshot(NAME), files, "Update")

    assert site.files() == {"Home.md": b"Two", "guide/deep/New.md": b"New", **others}
    elsewhere = site.another("reader")
    assert [each.sha for each in await elsewhere.history(await elsewhere.snapshot(NAME), 9)] == [sha, first]


async def test_a_stale_base_never_overwrites(site):
    site.edit({"Home.md": "One"})
    stale = await site.wiki.snapshot(NAME)
    site.edit({"Home.md": "A person's edit"})

    with pytest.raises(WikiMoved):
        await site.wiki.commit(stale, {"Home.md": b"Ours"}, "Update")
    assert site.files() == {"Home.md": b"A person's edit"}


async def test_twenty_racing_writers_lose_no_update(site):
    site.edit({"Log.md": ""})
    lost_races = []

    async def write(number):
        wiki = site.another(number % 10)  # two writers share each cache
        while True:
            base = await wiki.snapshot(NAME)
            text = (await wiki.read(base, ["Log.md"]))["Log.md"]
            await asyncio.sleep(0)
            try:
                return await wiki.commit(base, {"Log.md": text + b"%d\n" % number}, f"Add {number}")
            except WikiMoved:
                lost_races.append(number)
                await asyncio.sleep(0.03 * number)  # or each round has nineteen losers

    await asyncio.gather(*map(write, range(20)))

    assert sorted(map(int, site.files()["Log.md"].split())) == list(range(20))
    assert lost_races


async def test_pages_in_any_markup_are_listed_and_an_odd_name_is_written(site):
    site.edit({"Home.asciidoc": "= Home", "Cloud:-Setup.md": "Old", "logo.png": LOGO})
    base = await site.wiki.snapshot(NAME)
    await site.wiki.commit(base, {"Cloud:-Setup.md": b"New"}, "Edit")

    assert base.pages == ["Cloud:-Setup.md", "Home.asciidoc"]
    assert await site.wiki.read(await site.wiki.snapshot(NAME), ["Cloud:-Setup.md"]) == {"Cloud:-Setup.md": b"New"}
