"""A request that `gh` or `az` makes from inside a sandbox. Nothing in it is trusted."""

from urllib.parse import unquote

from msgspec import Struct

from issuelens.domain.errors import Refused


class Request(Struct, frozen=True):
    method: str
    target: str
    """The path and the query, as they were sent."""
    accept: str = "application/json"
    body: bytes = b""

    @property
    def path(self) -> str:
        """Decoded. One that a server could take for another path is refused."""
        path = unquote(self.target.partition("?")[0])
        if set(path) & set("\\%;?#") or "#" in self.target or any(x.strip() in (".", "..") for x in path.split("/")):
            raise self.refusal()
        return path

    def refusal(self) -> Refused:
        return Refused(f"{self.method} {self.target.partition('?')[0][:120]} is not one of the reads that are allowed.")
