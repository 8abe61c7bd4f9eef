"""Durable jobs. Our ledger says what each job is and how it stands; DBOS decides which node runs it, and when."""

from issuelens.adapters.store.queue.ledger import DurableQueue

__all__ = ["DurableQueue"]
