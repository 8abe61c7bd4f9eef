"""`POST /webhooks/github`, and the work that goes on behind it."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from litestar import Litestar, post

from issuelens.adapters.github.webhooks import is_signed, read_delivery
from issuelens.domain.errors import IssueLensError, LimitExceeded, Unauthenticated
from issuelens.entrypoints.http.access import SIGNED
from issuelens.entrypoints.http.bodies import HttpRequest
from issuelens.entrypoints.http.service import Served, Service

_Chore = Callable[[], Awaitable[None]]
_log = logging.getLogger(__name__)
_MAX_BYTES = 25 * 1024 * 1024
_SIGNATURE = re.compile(r"sha256=[0-9a-f]{64}")
_HOUR = 3600
_SECONDS_AFTER_A_FAILURE = 60


@post("/webhooks/github", status_code=202, opt=SIGNED, summary="Take an event from GitHub")
async def receive(request: HttpRequest, service: Served) -> dict[str, str]:
    signature = request.headers.get("x-hub-signature-256", "")
    if not _SIGNATURE.fullmatch(signature):
        raise Unauthenticated("The delivery is not signed; give the webhook the secret in ISSUELENS_WEBHOOK_SECRET.")
    if (request.content_length or 0) > _MAX_BYTES:
        raise LimitExceeded("The body is larger than the 25 MB that GitHub sends; deliver it unchanged.")
    async with service.bodies.raw(request) as body:
        if not is_signed(body, signature, service.settings.issuelens_webhook_secret):
            raise Unauthenticated("The signature is wrong; give the webhook the secret in ISSUELENS_WEBHOOK_SECRET.")
        delivery = read_delivery(request.headers.get("x-github-event", ""), body)
    if delivery.watches:
        await service.find_repositories()
        await service.require_repositories(service.intake)
    job = await service.intake.accept(delivery)
    return {"status": "accepted", "job": job.id} if job else {"status": "ignored"}


@asynccontextmanager
async def background_work(app: Litestar) -> AsyncIterator[None]:
    """Runs the queue and hourly chores. The queue is slow to start, so without webhooks it waits for a first job."""
    service: Service = app.state.service
    chores: list[_Chore] = [service.drop_expired]
    if service.settings.issuelens_webhook_secret:
        await service.start_jobs()
        chores.append(lambda: service.intake.look_for_missed())
    else:
        chores.append(partial(_look_for_jobs, service))
    upkeep = [asyncio.create_task(_hourly(chore)) for chore in chores]
    try:
        yield
    finally:
        await service.stop_jobs()
        for task in upkeep:
            task.cancel()


async def _look_for_jobs(service: Service) -> None:
    """Starts the queue if it holds unfinished jobs, such as approvals that an earlier process did not write."""
    if (await service.intake.jobs.counts()).keys() - {"done"}:
        await service.start_jobs()


async def _hourly(chore: _Chore) -> None:
    while True:
        try:
            await chore()
        except IssueLensError as error:
            _log.warning("An hourly task failed, and will be tried again in a minute. %s", error)
            await asyncio.sleep(_SECONDS_AFTER_A_FAILURE)
            continue
        except Exception:
            _log.exception("Upkeep failed because of a bug.")
        await asyncio.sleep(_HOUR)
