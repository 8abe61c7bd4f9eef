"""Things that go wrong on the way to GitHub and back."""

import re
from dataclasses import dataclass, field

from tests.rigs.github.routing import Reply


@dataclass
class Fault:
    method: str = ".*"
    path: str = ""
    """Both are regular expressions; the path's is searched for."""
    status: int | None = 502
    """None lets the request through, which with `delay` makes it merely slow."""
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    body: bytes | None = None
    drop: bool = False
    """Closes the connection instead of replying."""
    delay: float = 0
    after: bool = False
    """Strikes only once the request has taken effect."""
    lands_after: float = 0
    """The request fails at once, and takes effect so many seconds later."""
    times: float = 1
    """`math.inf` for always."""
    chance: float = 1

    def strikes(self, method, path, random):
        if self.times > 0 and re.fullmatch(self.method, method) and re.search(self.path, path):
            struck = random.random() < self.chance
            self.times -= struck
            return struck
        return False

    def reply(self):
        return Reply({"message": self.message} if self.body is None else self.body, self.status, dict(self.headers))
