"""A plan as the requester reads it."""

from collections.abc import Mapping

from issuelens.domain.plan.publication import describe_new, describe_readiness
from issuelens.domain.plan.verdict import TITLES, PlanReport


def plan_answer(plan: Mapping[str, str], report: PlanReport, risks: str = "", remark: str = "") -> str:
    parts = [f"## {title}\n\n{plan[kind]}" for kind, title in TITLES.items() if kind in plan]
    facts = filter(None, [f"{describe_readiness(report)}.", remark, describe_new(report.new_paths)])
    parts.append(f"## Readiness\n\n{' '.join(facts)}")
    if risks.strip():
        parts.append(f"## Assumptions, Risks, and Open Questions\n\n{risks.strip()}")
    return "\n\n".join(parts)
