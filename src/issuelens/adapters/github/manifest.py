"""The GitHub App that a server needs."""

from urllib.parse import urlencode

from msgspec import Struct


class Webhook(Struct, frozen=True):
    url: str
    active: bool = True


class Manifest(Struct, frozen=True, kw_only=True):
    """In GitHub's format."""

    name: str
    url: str
    hook_attributes: Webhook
    public: bool = False
    default_permissions: dict[str, str]
    default_events: tuple[str, ...] = ("issues", "issue_comment", "push")

    def link(self, github: str, organization: str = "") -> str:
        """GitHub's form for a new App, filled in."""
        fields = {"name": self.name, "url": self.url, "public": "false", **self.default_permissions}
        webhook = {"webhook_active": "true", "webhook_url": self.hook_attributes.url, "events[]": self.default_events}
        account = f"/organizations/{organization}" if organization else ""
        return f"{github}{account}/settings/apps/new?{urlencode({**fields, **webhook}, doseq=True)}"


def permissions_for(*, wiki: bool = False, fixes: bool = False, workflows: bool = False) -> dict[str, str]:
    """The least that lets it triage and plan, and also update the wiki, draft fixes or hand those to Actions."""
    return {
        "metadata": "read",
        "issues": "write",
        "contents": "write" if wiki or fixes else "read",
        "pull_requests": "write" if fixes else "read",
        **({"actions": "write"} if workflows else {}),
    }


def manifest_for(owner: str, service: str, permissions: dict[str, str]) -> Manifest:
    service = service.rstrip("/").removesuffix("/webhooks/github")
    return Manifest(
        name=f"IssueLens {owner}"[:34],  # GitHub wants a name that nobody else has, of at most this length
        url=service,
        hook_attributes=Webhook(f"{service}/webhooks/github"),
        default_permissions=permissions,
    )
