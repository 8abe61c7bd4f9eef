"""Email and Teams."""

from issuelens.application.roles.notify.job import NotifyJob

__all__ = ["NotifyJob"]
