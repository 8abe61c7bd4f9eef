"""Keeps the history's mirror up to date: briefly before a triage, or wholly on request."""

from issuelens.application.history.catch_up import catch_up, consult_history
from issuelens.application.history.own_writes import record_own_writes
from issuelens.application.history.sync import sync_repository

__all__ = ["catch_up", "consult_history", "record_own_writes", "sync_repository"]
