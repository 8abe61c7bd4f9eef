"""The workflows that `init` writes, fitted to where they will run."""

from dataclasses import dataclass
from importlib.resources import files
from urllib.parse import urlsplit

_ACTION = "/.github/actions/issuelens@"


@dataclass(frozen=True)
class Workflows:
    source: str | None
    """Where IssueLens is kept, as owner/repo@ref."""
    server_url: str

    @property
    def on_enterprise_server(self) -> bool:
        host = urlsplit(self.server_url).hostname or ""
        return host != "github.com" and not host.endswith(".ghe.com")

    def text_of(self, name: str) -> str:
        text = _template(name)
        if self.on_enterprise_server:
            text = text.replace("runs-on: ubuntu-latest", "runs-on: [self-hosted, linux]")
            if name == "issue-loop.yml":
                # This cannot be in the action: github.com fails a job that names v3, even in a step that is skipped.
                text = text.replace("- uses:", "- id: issuelens\n        uses:") + _template("enterprise-record.yml")
        return text.replace(f"OWNER/issuelens{_ACTION}REF", self.source.replace("@", _ACTION)) if self.source else text


def _template(name: str) -> str:
    return (files("issuelens") / "templates" / name).read_text(encoding="utf-8")
