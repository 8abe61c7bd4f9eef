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
    """Set on an Actions runner, where nothing can be approved later. A maintainer's request counts as approval."""
    started_by_maintainer: bool = False
    """Whether a maintainer started this process by hand. All its work then counts as their request."""
    repositories: tuple[str, ...] = ()
    """Patterns of the repositories that the operator has listed as served."""
    confined: bool = False
    """Whether to write only to `repositories`. True for a service, and false for a person's own terminal."""
    private_pairs: tuple[tuple[str, str], ...] = ()
    """Pairs of a private repository and another one in which its triage may look for duplicates."""
    recipients: tuple[str, ...] = ()
    """Who gets a notification when the requester names nobody."""
    writes_per_minute: float = 60
    """The steady rate of writes, once a first burst is used up. Zero turns pacing off."""
    can_defer: bool = False
    """Whether a queue can retry the work later, so that it need not wait long for GitHub's limit on writes."""
    settle_seconds: float = 15
    """How long a write whose reply was lost may still land. GitHub gives a request ten seconds."""
    deadline_seconds: float = 180
    max_model_calls: int = 12
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Values to remove from everything that is published or logged."""

    def partners_of(self, home: Repository) -> list[str]:
        """The private repositories to search for duplicates. None for a public one: a link would reveal the name."""
        pairs = () if home.visibility == "public" else self.private_pairs
        return [other for one, other in pairs if same_name(one, home.name)]

    def may_write_to(self, repository: str) -> bool:
        return not self.confined or matches_any(self.repositories, repository)
