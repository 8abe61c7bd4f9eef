"""The plan role. It labels or assigns only if its grant adds those kinds to `PLAN_KINDS`."""

from issuelens.application.roles.plan.job import PLAN_KINDS, PlanJob

__all__ = ["PLAN_KINDS", "PlanJob"]
