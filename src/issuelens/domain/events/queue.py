"""Work that outlives a process, and what becomes of it when it fails."""

from datetime import datetime, timedelta
from typing import Literal, Self

from msgspec import Struct, field
from msgspec.structs import replace

from issuelens.domain.clock import now
from issuelens.domain.errors import Conflict, NotFound

JobState = Literal["queued", "running", "deferred", "parked", "done"]
STALLED: tuple[JobState, ...] = ("parked", "deferred")
MAX_FAILURES = 12
"""With the waits between them, about four hours."""
MAX_CRASHES = 2
_MAX_LASTING_FAILURES = 3
_LONGEST_BACKOFF = 3600
_RATE_LIMIT_SECONDS = 60


class QueueItem(Struct, frozen=True, kw_only=True):
    id: str
    """Made from the event, so that each delivery of one event is the same job."""
    key: str
    """Jobs with the same key run one at a time, in order."""
    series: str = ""
    """A job replaces those of its key and series that are waiting and have proposed nothing."""
    goes_first: bool = False
    """A maintainer's command or approval. These have their own workers, and their own order within a key."""
    kind: str
    subject: str
    task: str
    """JSON, until the job is done."""
    state: JobState = "queued"
    reason: str = ""
    failures: int = 0
    crashes: int = 0
    """How many of its attempts in a row the process did not survive."""
    run_id: str = ""
    """The run whose proposal it applies."""
    not_before: datetime | None = None
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)

    def done(self, reason: str = "") -> Self:
        return replace(self._became("done", reason), task="")

    def parked(self, reason: str) -> Self:
        return self._became("parked", reason)

    def deferred(self, reason: str, seconds: float | None) -> Self:
        """Puts the job off without counting a failure, as when we are rate limited."""
        wait = timedelta(seconds=max(seconds or _RATE_LIMIT_SECONDS, 1))
        return replace(self._became("deferred", reason), not_before=now() + wait)

    def failed(self, reason: str, *, transient: bool, retry_after: float | None = None) -> Self:
        """Even a fault that looks lasting gets a few tries: GitHub can send an event before its API shows the issue."""
        job = replace(self, failures=self.failures + 1)
        if job.failures >= (MAX_FAILURES if transient else _MAX_LASTING_FAILURES):
            return job.parked(reason)
        return job.deferred(reason, max(min(3**self.failures, _LONGEST_BACKOFF), retry_after or 0))

    def retried(self) -> Self:
        self._require_stalled("retried")
        return replace(self._became("queued", ""), failures=0)

    def dismissed(self) -> Self:
        self._require_stalled("dismissed")
        return self.done(f"Dismissed. {self.reason}")

    def _require_stalled(self, action: str) -> None:
        if self.state not in STALLED:
            raise Conflict(f"Job {self.id} is {self.state}; only a parked or deferred job can be {action}.")

    def _became(self, state: JobState, reason: str) -> Self:
        return replace(self, state=state, reason=reason, crashes=0, not_before=None, updated_at=now())


SUPERSEDED = "A later event on the same issue took its place."


def no_such_job(job_id: str) -> NotFound:
    return NotFound(f"There is no job {job_id[:40]!r}; `issuelens jobs` lists them.")
