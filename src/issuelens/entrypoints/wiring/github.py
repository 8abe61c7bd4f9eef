import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from issuelens.domain.errors import Misconfigured
from issuelens.domain.text.strict_yaml import decode_text
from issuelens.entrypoints.files import read_up_to
from issuelens.entrypoints.settings import Settings
from issuelens.ports.tracker import Images, Tracker
from issuelens.ports.wiki import Wiki

if TYPE_CHECKING:
    from issuelens.adapters.github.client import GitHubClient
    from issuelens.adapters.github.credentials import Credentials
    from issuelens.adapters.github.transport import Transport

_MAX_KEY_BYTES = 64 * 1024
# Tokens travel in the clear over plain HTTP, so that is for this machine alone.
_ADDRESS = re.compile(r"(https://[a-z0-9.-]+|http://(localhost|127\.0\.0\.1|\[::1\]))(:\d{1,5})?(/[\w./-]*)?", re.I)


def make_client(settings: Settings, cleanup: AsyncExitStack, replies_file: Path | None = None) -> "GitHubClient":
    from issuelens.adapters.github.client import GitHubClient
    from issuelens.adapters.github.replies import Replies
    from issuelens.adapters.github.transport import Transport

    api_url, server_url = addresses(settings)
    transport = Transport(api_url, replies=Replies(replies_file))
    client = GitHubClient(transport, _credentials(settings, transport), server_url)
    cleanup.push_async_callback(client.close)
    return client


def make_tracker(client: "GitHubClient") -> Tracker:
    from issuelens.adapters.github.tracker import GitHubTracker

    return GitHubTracker(client)


def addresses(settings: Settings) -> tuple[str, str]:
    """The API's and the website's addresses.

    If only one is set, the other is derived from it, so that an Enterprise token never goes to github.com.
    """
    api, server, unset = settings.github_api_url.rstrip("/"), settings.github_server_url.rstrip("/"), Settings()
    for name, url in (("GITHUB_API_URL", api), ("GITHUB_SERVER_URL", server)):
        if not _ADDRESS.fullmatch(url):
            raise Misconfigured(f"{name} is not an https address; correct it or leave it unset.")
    if server == unset.github_server_url:
        return api, "/".join(api.split("/")[:3]).replace("://api.", "://")
    if api == unset.github_api_url:
        return server.replace("://", "://api.") if server.endswith(".ghe.com") else f"{server}/api/v3", server
    return api, server


def _credentials(settings: Settings, transport: "Transport") -> "Credentials":
    if settings.github_app_id or settings.github_app_private_key_secret_uri or settings.github_app_private_key_file:
        from issuelens.adapters.github.app import AppCredentials

        return AppCredentials(transport, settings.github_app_id, _key_reader(settings))
    from issuelens.adapters.github.credentials import FixedToken

    if not re.fullmatch(r"[!-~]*", settings.gh_token):
        raise Misconfigured("GH_TOKEN holds characters that no token has; copy it again.")
    return FixedToken(transport, settings.gh_token)


def _key_reader(settings: Settings) -> Callable[[], Awaitable[bytes]]:
    uri, file = settings.github_app_private_key_secret_uri, settings.github_app_private_key_file
    if not settings.github_app_id or bool(uri) == bool(file):
        raise Misconfigured(
            "The GitHub App is half configured; set GITHUB_APP_ID and exactly one of "
            "GITHUB_APP_PRIVATE_KEY_SECRET_URI and GITHUB_APP_PRIVATE_KEY_FILE."
        )

    async def from_file() -> bytes:
        return decode_text(read_up_to(Path(file).expanduser(), _MAX_KEY_BYTES), file, _MAX_KEY_BYTES).encode()

    async def from_key_vault() -> bytes:
        from azure.identity.aio import DefaultAzureCredential

        from issuelens.adapters.azure.key_vault import read_secret

        return await read_secret(uri, DefaultAzureCredential)

    return from_key_vault if uri else from_file


def make_wiki(home: Path, client: "GitHubClient") -> Wiki:
    from issuelens.adapters.wiki import GitWiki

    return GitWiki(client.server_url, lambda name, write: client.token(name, "contents", write=write), home / "wikis")


def make_images(client: "GitHubClient") -> Images:
    from issuelens.adapters.github.images import GitHubImages

    return GitHubImages(client)
