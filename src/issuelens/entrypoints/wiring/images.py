from typing import TYPE_CHECKING

from issuelens.entrypoints.settings import Settings
from issuelens.ports.images import Images

if TYPE_CHECKING:
    from issuelens.adapters.github.client import GitHubClient


def make_images(settings: Settings, client: "GitHubClient") -> Images | None:
    """Only for github.com: another server's token must never be shown to its hosts."""
    addresses = settings.github_api_url.rstrip("/"), settings.github_server_url.rstrip("/")
    if addresses != (Settings().github_api_url, Settings().github_server_url):
        return None
    from issuelens.adapters.github.images import GitHubImages

    return GitHubImages(lambda repository: client.token(repository, "issues"))
