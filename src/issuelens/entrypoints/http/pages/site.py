"""What the pages share: templates, forms, and the work that a click starts."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from litestar import Response
from litestar.di import NamedDependency
from litestar.params import SkipValidation
from litestar.response import Redirect

from issuelens.application.dockets import state_of
from issuelens.application.inbox import can_propose_again, queued
from issuelens.application.lens import IssueLens
from issuelens.domain.errors import InvalidInput, IssueLensError
from issuelens.domain.inbox.run_state import TONES, RunState
from issuelens.domain.requester import Requester
from issuelens.domain.runs import Event, RunSummary, Settled
from issuelens.domain.text.digests import digest
from issuelens.entrypoints.http.bodies import HttpRequest
from issuelens.entrypoints.http.pages import markup
from issuelens.entrypoints.http.pages.cards import draft_name
from issuelens.entrypoints.http.pages.staleness import StalenessChecks
from issuelens.entrypoints.http.service import Service
from issuelens.entrypoints.http.work import RunningRequest
from issuelens.ports.review import RunSearch, Scorecard

STATIC = Path(__file__).with_name("static")
Page = Response[Any]
BROWSER = Requester("user", "browser")
_SECONDS_TO_WAIT = 2
_MAX_FIELDS = 500
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Site:
    def __init__(self, service: Service, search: RunSearch, scorecard: Scorecard) -> None:
        self.service = service
        self.runs = service.lens.ports.runs
        self.search = search
        self.scorecard = scorecard
        self.jobs = service.intake.jobs
        self.writing: set[str] = set()
        """Runs that this process is trying again."""
        self.staleness = StalenessChecks()
        self._recent_events: dict[str, list[Event]] = {}
        self.lens.watch(self._watch)
        self._templates = _templates()
        self._templates.globals["can_sign_out"] = service.access.needs_token

    @property
    def lens(self) -> IssueLens:
        return self.service.lens

    def render(self, template: str, status: int = 200, /, **values: Any) -> Page:
        html = self._templates.get_template(f"{template}.html").render(values)
        return Response(html, status_code=status, media_type="text/html", headers=_HEADERS)

    async def page(self, template: str, status: int = 200, /, **values: Any) -> Page:
        """Renders a whole page, with its navigation. It uses a thread, since a page may hold many long texts."""
        waiting = await self.search.count_held(await self.being_written())
        return await asyncio.to_thread(self.render, template, status, waiting=waiting, **values)

    async def being_written(self) -> set[str]:
        """The runs that need no more decisions, and are not written yet."""
        return self.writing | {run_id for run_id, is_decided in (await queued(self.jobs)).items() if is_decided}

    @property
    def seconds_to_wait(self) -> float:
        return _SECONDS_TO_WAIT

    async def events(self, run_id: str) -> list[Event]:
        """The run's stored events, plus any that this process has seen but not stored yet."""
        recent = self._recent_events.get(run_id, [])
        stored = await self.runs.events(run_id)
        return [*stored, *(event for event in recent if not stored or event.at > stored[-1].at)]

    async def state_of(self, run_id: str) -> RunState:
        run = await self.runs.summary(run_id)
        return await state_of(self.runs, run, await self.events(run.id))

    async def start(
        self,
        step: Callable[[RunningRequest[Any]], Awaitable[object]],
        writing: Collection[str] = (),
        *,
        patient: bool = False,
    ) -> Any:
        """Starts `step` in the background, and returns its result if it ends within two seconds, or else None.

        With `patient`, it waits until the end. `writing` holds the ids of the runs that `step` writes.
        """
        work = RunningRequest[Any]()
        with self.service.workload.admission():
            await self.service.find_repositories()
            self.writing.update(writing)
            task = asyncio.ensure_future(work.attempt(lambda: step(work)))
            task.add_done_callback(lambda _: self.writing.difference_update(writing))
            self.service.workload.start(work, task)
        await asyncio.wait([task], timeout=None if patient else _SECONDS_TO_WAIT)
        result = task.result() if task.done() else None
        if isinstance(result, IssueLensError):
            raise result
        return result

    def _watch(self, run: RunSummary, event: Event) -> None:
        if isinstance(event, Settled):
            self._recent_events.pop(run.id, None)
        else:
            self._recent_events.setdefault(run.id, []).append(event)


Sited = NamedDependency[SkipValidation[Site]]
"""A route's parameter `site: Sited` receives it."""


class Form:
    def __init__(self, body: bytes) -> None:
        try:
            self._fields = parse_qs(body.decode(), keep_blank_values=True, max_num_fields=_MAX_FIELDS)
        except ValueError:
            raise InvalidInput("The form cannot be read; reload the page and try again.") from None

    def all(self, name: str) -> list[str]:
        return self._fields.get(name, [])

    def one(self, name: str) -> str:
        return next(iter(self.all(name)), "")


async def form_of(request: HttpRequest) -> Form:
    return Form(await request.body())


def address(path: str, **query: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


def go_to(path: str, **query: object) -> Page:
    return Redirect(address(path, **query), status_code=303)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {each.__name__: each for each in markup.FILTERS}
    release = digest(*(path.read_text(encoding="utf-8") for path in sorted(STATIC.iterdir())))
    templates.globals |= {
        "address": address,
        "release": release,
        "can_propose_again": can_propose_again,
        "state_tones": TONES,
        "draft_name": draft_name,
    }
    for name in templates.list_templates():  # now, so that no first visit waits for it
        templates.get_template(name)
    return templates
