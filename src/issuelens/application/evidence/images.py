"""Shows the model the pictures in an issue's body."""

from dataclasses import replace
from typing import TypeVar

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.job import Job
from issuelens.domain.errors import InvalidResponse
from issuelens.domain.model.attachments import Attachment
from issuelens.domain.text.images import MAX_IMAGES, MAX_TOTAL_BYTES, image_urls, is_upload, media_type_of
from issuelens.domain.tracker.issues import Issue
from issuelens.ports.tracker import Images

J = TypeVar("J", bound=Job)


async def with_issue_images(context: Context, job: J, *issues: Issue) -> J:
    """`job` with the issues' pictures attached. One that cannot be fetched is noted and left out."""
    images = context.ports.images
    if images is None or context.ports.model is None:
        return job
    found = [
        (f"Image {number} of {issue.ref}", url, issue)
        for issue in issues
        for number, url in enumerate(image_urls(issue.body), 1)
    ]
    uploads = [(name, url, issue) for name, url, issue in found if is_upload(url, images.server_url)]
    if elsewhere := len(found) - len(uploads):
        context.note(f"Images that were not uploaded to GitHub are never fetched: {elsewhere} left out.")
    if len(uploads) > MAX_IMAGES:
        context.note(f"Only the first {MAX_IMAGES} of {len(uploads)} images were read.")
    loads = (context.optional(each[0], _load(context, images, *each), None) for each in uploads[:MAX_IMAGES])
    kept: list[Attachment] = []
    for image in filter(None, await all_of(loads)):
        if sum(len(each.data) for each in [*kept, image]) <= MAX_TOTAL_BYTES:
            kept.append(image)
        else:
            context.note(f"{image.name} was left out: the images pass {MAX_TOTAL_BYTES >> 20} MB together.")
    return replace(job, attachments=[*job.attachments, *kept])


async def _load(context: Context, images: Images, name: str, url: str, issue: Issue) -> Attachment | None:
    data = await images.fetch(url, await context.open(issue.repository), issue.number)
    if (media_type := media_type_of(data)) is None:
        raise InvalidResponse("it is not a PNG, JPEG, GIF or WebP image.")
    return Attachment(name, media_type, data)
