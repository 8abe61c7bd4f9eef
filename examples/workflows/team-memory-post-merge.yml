# Hands each push to team-memory-coordinator.yml, which updates the wiki. This file must have exactly this name.
# If the coordinator is in another repository, add `coordinator-repository`, `coordinator-ref` and a `dispatch-token`
# for that repository, and remove the `actions` permission.
name: Team memory after a merge

on:
  push:
    branches: [main] # your default branch

permissions: {}

concurrency:
  group: issuelens-post-merge-${{ github.sha }}

jobs:
  queue:
    name: Queue
    if: >-
      vars.ISSUELENS_TEAM_MEMORY_ENABLED == 'true'
      && !github.event.forced && !github.event.created && !github.event.deleted
      && github.workflow_sha == github.event.after
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      actions: write # to start the coordinator
    steps:
      - uses: OWNER/issuelens/.github/actions/queue-team-memory@REF
        with:
          coordinator-workflow: team-memory-coordinator.yml
          workflow-inputs: >-
            {
              "source_repository": "${{ github.repository }}",
              "source_run_id": "${{ github.run_id }}",
              "source_run_attempt": "${{ github.run_attempt }}",
              "push_before": "${{ github.event.before }}",
              "push_after": "${{ github.event.after }}"
            }
