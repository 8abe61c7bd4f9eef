from types import SimpleNamespace

import httpx
import msgspec
import pytest
from msgspec.structs import replace

from issuelens.adapters.github.images import GitHubImages
from issuelens.adapters.github.responses import Response
from issuelens.adapters.in_memory.images import InMemoryImages
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.domain.errors import IssueLensError, Refused
from issuelens.domain.text.images import MAX_IMAGE_BYTES, image_urls, is_storage, is_upload, media_type_of
from tests.rigs.triage import triage

PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"
UPLOAD = "https://github.com/user-attachments/assets/0a1b-2c"
SIGNED = "https://private-user-images.githubusercontent.com/1/77-0a1b-2c.png?jwt=j"
STORAGE = "https://github-production-user-asset-6210df.s3.amazonaws.com/1/a.png?X-Amz-Signature=s"


def test_it_finds_the_images_that_a_reader_sees():
    body = (
        '![a](https://a.test/1) <IMG width="5" src="https://a.test/2?x=1&amp;y=2" />\r\n\r\n![b][ref] ![a](https://a.test/1)'
        "\n\n[ref]: https://a.test/3\n\n<details><img src=https://a.test/4></details>\n\n"
        "`![c](https://a.test/no)` [link](https://a.test/no)\n\n<!-- <img src='https://a.test/no'> -->"
    )
    assert image_urls(body) == [f"https://a.test/{each}" for each in ("1", "2?x=1&y=2", "3", "4")]


@pytest.mark.parametrize(
    "url",
    [
        UPLOAD.replace("https", "http"),
        UPLOAD.replace(".com", ".com:8443"),
        UPLOAD.replace("//", "//ana@"),
        UPLOAD.replace(".com", ".com.example.test"),
        f"{UPLOAD}/../../../acme/secret/raw/main/a.png",
        "https://user-images.githubusercontent.com@example.test/a.png",
        "https://github-production-user-asset-mine.s3.amazonaws.com/a.png",
        "https://raw.githubusercontent.com/a/b/main/a.png",
    ],
)
def test_look_alike_addresses_are_not_githubs(url):
    assert not (is_upload(url) or is_storage(url))


def test_it_knows_the_four_formats():
    starts = [PNG, b"\xff\xd8\xff\xe0", b"GIF89a", b"RIFF\n\0\0\0WEBP", b"<svg>"]
    assert list(map(media_type_of, starts)) == ["image/png", "image/jpeg", "image/gif", "image/webp", None]


@pytest.fixture
def triage_with(wire, repo):
    async def run(images, urls, model=True):
        issue = repo.open_issue("Broken layout", "\n".join(f"![]({url})" for url in urls))
        model = ScriptedModel(always=submit()) if model else None
        proposal, _ = await triage(wire(model, images=images).lens(), issue)
        return model and [each.data for each in model.conversations[0].attachments], " ".join(proposal.notes)

    return run


async def test_triage_sees_the_good_images_and_reports_the_rest(triage_with):
    images = InMemoryImages({UPLOAD: PNG, f"{UPLOAD}-svg": b"<svg>", f"{UPLOAD}-big": PNG.ljust(MAX_IMAGE_BYTES + 1)})
    urls = [f"{UPLOAD}-gone", *images.images, "https://example.test/a.png"]
    seen, notes = await triage_with(images, urls)
    assert seen == [PNG] and images.fetched == urls[:4]
    assert all(each in notes for each in ("Image 1 of acme/widgets#1", "not a PNG", "over 5 MB", "1 left out"))


async def test_five_are_fetched_and_fifteen_megabytes_kept(triage_with):
    images = InMemoryImages({f"{UPLOAD}{n}": PNG.ljust(MAX_IMAGE_BYTES) for n in range(7)})
    seen, notes = await triage_with(images, images.images)
    assert (len(images.fetched), len(seen)) == (5, 3)
    assert "first 5 of 7" in notes and "15 MB" in notes


async def test_nothing_is_fetched_without_a_model(triage_with):
    await triage_with(images := InMemoryImages({UPLOAD: PNG}), [UPLOAD], model=False)
    assert not images.fetched


def test_another_server_has_only_its_own_uploads():
    server = "https://ghe.example.test"
    assert is_upload(f"{server}/storage/user/5/files/0a1b-2c", server)
    assert not any(is_upload(each, server) for each in (UPLOAD, SIGNED, f"{server}/acme/../assets/1/a"))


def image(data=PNG, **headers):
    return httpx.Response(200, content=data, headers={"content-type": "image/PNG; x=y", **headers})


def redirect(to):
    return httpx.Response(302, headers={"location": to})


@pytest.fixture
async def fetch(tracker, repo):
    async def relay(at):
        page = (
            f'<img src="https://example.test/0a1b-2c"><img src="{SIGNED.replace("0a1b", "ffff")}"><img src="{SIGNED}">'
        )
        return Response(at.path, 200, {}, msgspec.json.encode({"body_html": page}))

    client = SimpleNamespace(server_url="https://github.com", relay=relay)

    async def fetch(reply, url=UPLOAD, visibility="private"):
        def answer(request):
            fetch.seen.append((str(request.url), request.headers.get("authorization")))
            return reply(str(request.url))

        repository = replace(await tracker.repository("acme/widgets"), visibility=visibility)
        return await GitHubImages(client, httpx.MockTransport(answer)).fetch(url, repository, 1)

    fetch.seen = []
    return fetch


@pytest.mark.parametrize(("visibility", "asked"), [("private", [SIGNED]), ("public", [UPLOAD, STORAGE])])
async def test_a_private_upload_is_read_at_its_signed_address_and_no_token_is_sent(fetch, visibility, asked):
    assert await fetch(lambda url: redirect(STORAGE) if url == UPLOAD else image(), visibility=visibility) == PNG
    assert fetch.seen == [(url, None) for url in asked]


async def test_storage_is_reached_only_by_redirect(fetch):
    with pytest.raises(Refused):
        await fetch(lambda url: image(), STORAGE)
    assert not fetch.seen


async def endless():
    while True:
        yield PNG * 10_000


def broken(url):
    raise httpx.ReadError("lost")


@pytest.mark.parametrize(
    ("reply", "why", "requests"),
    [
        (lambda url: redirect("https://example.test/a.png"), "redirects away", 1),
        (lambda url: redirect("https://github.com/login"), "redirects away", 1),
        (lambda url: redirect(UPLOAD), "more than 4 times", 5),
        (lambda url: httpx.Response(404), "HTTP 404", 1),
        (lambda url: image(b"GIF89a"), "claims to be", 1),
        (lambda url: image(endless()), "over 5 MB", 1),
        (lambda url: image(endless(), **{"content-encoding": "gzip"}), "compressed", 1),
        (broken, "did not deliver", 1),
    ],
)
async def test_a_bad_image_says_why(fetch, reply, why, requests):
    with pytest.raises(IssueLensError, match=why):
        await fetch(reply)
    assert len(fetch.seen) == requests
