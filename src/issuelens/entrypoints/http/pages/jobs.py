"""The jobs that stalled, as several pages list them."""

from litestar import Router, post
from litestar.params import FromPath

from issuelens.application.dockets import JOBS_SEARCHED
from issuelens.domain.events.queue import QueueItem
from issuelens.domain.refs import same_name
from issuelens.entrypoints.http.pages.site import Page, Site, Sited, go_to


async def stalled(site: Site, text: str = "", repository: str = "") -> list[QueueItem]:
    return [
        job
        for job in await site.jobs.listed(limit=JOBS_SEARCHED)
        if all(_matches(job, word) for word in text.lower().split())
        and (not repository or same_name(job.subject.partition("#")[0], repository))
    ]


@post("/{job_id:str}/retry")
async def retry(site: Sited, job_id: FromPath[str]) -> Page:
    await site.service.start_jobs()
    return go_to("/runs", job=(await site.jobs.retry(job_id)).id)


@post("/{job_id:str}/dismiss")
async def dismiss(site: Sited, job_id: FromPath[str]) -> Page:
    return go_to("/runs", job=(await site.jobs.dismiss(job_id)).id)


def _matches(job: QueueItem, word: str) -> bool:
    if "#" in word:  # so that #7 does not find #70
        return job.subject.lower().endswith(word)
    return word in f"{job.id} {job.run_id} {job.state} {job.kind} {job.subject} {job.reason}".lower()


router = Router("/runs/jobs", route_handlers=[retry, dismiss])
