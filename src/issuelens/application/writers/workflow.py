"""Starts and cancels a worker's run."""

import asyncio
from dataclasses import dataclass

from issuelens.application.writers.base import Written
from issuelens.domain.effects.workflow import CancelWorkflow, DispatchWorkflow, WorkerRun, WorkflowEffect
from issuelens.domain.errors import IssueLensError, OutcomeUnknown, Refused
from issuelens.ports.coding import CodingPorts

_LOOKS = 24


@dataclass
class WorkflowWriter:
    coding: CodingPorts

    async def already_done(self, effect: WorkflowEffect) -> dict[str, str] | None:
        run = await self._run(effect)
        if isinstance(effect, CancelWorkflow):
            return {} if run is None or run.is_over else None
        return _link(run) if run else None

    async def check(self, effect: WorkflowEffect) -> None:
        if isinstance(effect, DispatchWorkflow) and (why := effect.delegation.objection(self.coding.operator)):
            raise Refused(why)

    async def write(self, effect: WorkflowEffect) -> Written:
        if isinstance(effect, CancelWorkflow):
            if run := await self._run(effect):
                await self.coding.workflows.cancel(effect.delegation, run.id)
            return Written()
        await self.coding.workflows.dispatch(effect.delegation, effect.inputs)
        # The lease is held until the run is listed; a retry in that gap would start a second one.
        try:
            for _ in range(_LOOKS):
                if run := await self._run(effect):
                    return Written(_link(run))
                await asyncio.sleep(self.coding.poll_seconds / 4)
        except IssueLensError as error:
            raise OutcomeUnknown(f"The workflow was started, but its run could not be looked up: {error}") from None
        raise OutcomeUnknown("The workflow was started, but no run has its correlation id; check its `run-name`.")

    async def _run(self, effect: WorkflowEffect) -> WorkerRun | None:
        run = await self.coding.workflows.latest(effect.delegation)
        return run if run and run.id > effect.newer_than else None


def _link(run: WorkerRun) -> dict[str, str]:
    return {"id": str(run.id), "url": run.url}
