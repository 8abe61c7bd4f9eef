"""Events that arrive by themselves: each becomes a durable job, and those that never arrived are looked for."""

from issuelens.application.events.queue.intake import Intake
from issuelens.application.events.queue.worker import Worker

__all__ = ["Intake", "Worker"]
