import asyncio
from contextlib import suppress

import pytest

from issuelens.application.concurrency import all_of
from issuelens.domain.errors import NotFound


async def test_a_deadline_is_still_a_timeout_after_a_failure_that_was_handled():
    async def missing():
        raise NotFound("It is gone.")

    async def run():
        async with asyncio.timeout(0.01):
            with suppress(NotFound):
                await all_of([missing()])
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        await asyncio.create_task(run())
