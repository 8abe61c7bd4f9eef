"""The find-criticals role: a report, and labels on the critical issues if the grant allows them."""

from issuelens.application.roles.criticals.job import CriticalsJob, criticals_grant

__all__ = ["CriticalsJob", "criticals_grant"]
