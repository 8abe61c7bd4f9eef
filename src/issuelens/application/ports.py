"""Everything that a host hands to the application."""

from dataclasses import dataclass, field

from issuelens.domain.errors import Misconfigured, Refused
from issuelens.domain.refs import matches_any, same_name
from issuelens.domain.tracker.issues import Repository
from issuelens.ports.coding import CodingPorts
from issuelens.ports.history import History
from issuelens.ports.model import Model
from issuelens.ports.notifier import Notifier
from issuelens.ports.queue import Queue
from issuelens.ports.review import Scorecard
from issuelens.ports.store import Allowances, Leases, Records, RunLog
from issuelens.ports.toolbox import Toolbox
from issuelens.ports.tracker import Images, Tracker
from issuelens.ports.wiki import Wiki


@dataclass(frozen=True, kw_only=True)
class Ports:
    tracker: Tracker
    runs: RunLog
    turns: Leases
    history: History
    scorecard: Scorecard | None = None
    model: Model | None = None
    images: Images | None = None
    notifier: Notifier | None = None
    toolbox: Toolbox | None = None
    wiki: Wiki | None = None
    workshop: CodingPorts | None = None
    allowances: Allowances | None = None
    jobs: Queue | None = None
    records: Records | None = None

    def require_coding(self) -> CodingPorts:
        if self.workshop is None:
            raise Refused("The coding loop is off; the operator turns it on with ISSUELENS_OPERATOR_CONFIG.")
        return self.workshop

    def model_for(self, work: str) -> Model:
        if self.model is None:
            raise Misconfigured(f"{work} needs a model; set ISSUELENS_MODEL_BASE_URL or another provider.")
        return self.model


@dataclass(frozen=True, kw_only=True)
class Options:
    review: bool = False
    """Hold every effect until a maintainer approves it."""
    without_inbox: bool = False
    """Nothing that is held can be approved later, as on a runner. A maintainer's own request is then the approval."""
    started_by_maintainer: bool = False
    """Whether a maintainer started this process by hand, which makes all its work their request."""
    repositories: tuple[str, ...] = ()
    """Patterns of the repositories that the operator vouches for."""
    confined: bool = False
    """Write only to `repositories`. A service is confined; a person at their own terminal is not."""
    private_pairs: tuple[tuple[str, str], ...] = ()
    """Each is a repository that is not public, and another in which its triage may seek duplicates."""
    recipients: tuple[str, ...] = ()
    """Who gets a notification when the requester names nobody."""
    writes_per_minute: float = 60
    """After a burst, and within GitHub's limits for a minute and an hour. Zero turns pacing off."""
    can_defer: bool = False
    """Whether a queue will bring the work back, so that it need not wait long for its turn."""
    settle_seconds: float = 15
    """How long a write whose reply was lost may still land. GitHub gives a request ten seconds."""
    deadline_seconds: float = 180
    max_model_calls: int = 12
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Values to strike from whatever is published or logged."""

    def partners_of(self, home: Repository) -> list[str]:
        """A public repository has none, since even a bare reference would give away a private one's name."""
        pairs = () if home.visibility == "public" else self.private_pairs
        return [other for one, other in pairs if same_name(one, home.name)]

    def may_write_to(self, repository: str) -> bool:
        return not self.confined or matches_any(self.repositories, repository)
