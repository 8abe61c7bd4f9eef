"""The triage role. Its grant says which of labels, assignee and comment are wanted; with none, it only reports."""

from issuelens.application.roles.triage.job import TRIAGE_KINDS, TriageJob

__all__ = ["TRIAGE_KINDS", "TriageJob"]
