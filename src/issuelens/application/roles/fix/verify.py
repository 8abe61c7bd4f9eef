"""Verifies a patch by running the tests before and after it. The model's claims count for nothing."""

from collections.abc import Sequence

from issuelens.application.roles.fix.attempt import FixAttempt
from issuelens.domain.errors import InvalidInput
from issuelens.domain.fix.patch import closing_objection, patch_objection, sample_objection, tests_among
from issuelens.domain.fix.verification import Candidate, Execution, SampleRuns, Verification
from issuelens.domain.tracker.files import Change, FileTree
from issuelens.ports.coding import Workspace


async def verify(attempt: FixAttempt, base: FileTree, prepared: Workspace, candidate: Candidate) -> Verification:
    """Each step gets its own copy of the base, with nothing of the model's but the patch itself."""
    project, context, sample = attempt.project, attempt.context, candidate.sample
    secrets = context.options.secrets
    if why := (
        patch_objection(candidate.changes, base, project, secrets)
        or sample_objection(candidate, base, project, secrets)
        or closing_objection(f"{candidate.title}\n{candidate.summary}", attempt.job.issue)
    ):
        raise InvalidInput(f"The patch was refused: {why}.")
    if sample and not (sample.command and attempt.coding.operator.tools.may_run(sample.command[0])):
        raise InvalidInput("The patch was refused: the sample's command must start one of the allowed programs.")

    async def run_tests(step: str, changes: Sequence[Change], argv: Sequence[str]) -> Execution:
        context.progress(f"Verifying: {step}.")
        async with prepared.copy() as workspace:
            for change in changes:
                await workspace.write(change.path, None if change.text is None else change.text.encode())
            seconds = attempt.coding.operator.sandbox.command_seconds
            seen = await workspace.run(argv, seconds=seconds, services=project.services)
        return Execution(seen.code, context.redacted(seen.output))

    # The model only selects among the tests: a command of its own could fail and pass for any reason.
    reproduction, tests = (*project.test, *candidate.selection), tests_among(candidate.changes, base, project)
    before = await run_tests("the new tests on the base", tests, reproduction)
    after = suite = suite_before = None
    if before.failed:
        after = await run_tests("the new tests with the fix", candidate.changes, reproduction)
    if after and after.passed:
        suite = await run_tests("all tests", candidate.changes, project.test) if candidate.selection else after
    if suite and suite.passed:
        suite_before = await run_tests("all tests on the base", tests, project.test) if candidate.selection else before
    runs = None
    if sample and suite_before and suite_before.failed:
        runs = SampleRuns(
            sample.command,
            await run_tests("the sample on the base", sample.files, sample.command),
            await run_tests("the sample with the fix", [*candidate.changes, *sample.files], sample.command),
        )
    return Verification(base.commit, reproduction, project.test, before, after, suite, suite_before, runs)
