from datetime import timedelta

from issuelens.adapters.store.run_search import SqlRunSearch
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.domain.clock import now
from issuelens.domain.runs import RunSummary

RUNS = [
    ("aaaaaaaa01", "triage", "Acme/Widgets#1", "held", "label Bug, assign ana"),
    ("bbbbbbbb02", "plan", "acme/widgets#12", "held", "100% of the plan"),
    ("cccccccc03", "find-criticals", "acme/widgets", "completed", "label p1"),
]
FOUND = {
    "": "cba",
    "acme/widgets#1": "a",
    "https://github.com/acme/widgets/issues/12": "b",
    "#1": "a",
    "bbbbbbbb": "b",
    "LABEL": "ca",
    "label bug": "a",
    "Triage": "a",
    "crash PLAN view": "b",
    "%": "b",
    "_": "",
    "'\0": "",
}


async def test_runs_are_found_by_what_people_know_of_them(database):
    log, search, start = SqlRunLog(database), SqlRunSearch(database), now()
    for minute, (run_id, role, subject, status, headline) in enumerate(RUNS):
        times = dict.fromkeys(("started_at", "updated_at"), start + timedelta(minutes=minute))
        facts = {"repository": "acme/widgets", "origin": "cli", "actor": "", "headline": headline, **times}
        facts["title"] = f"Crash in the {role} view"
        await log.append(RunSummary(id=run_id, role=role, subject=subject, status=status, **facts), [])

    async def found(text="", **filters):
        return "".join(each.id[0] for each in await search.find(text, **filters))

    assert {text: await found(text) for text in FOUND} == FOUND
    assert (await found(status="held", limit=1), await found(before=start + timedelta(minutes=1))) == ("b", "a")
    assert (await search.count_held(), await search.count_held(but={"aaaaaaaa01"})) == (2, 1)
