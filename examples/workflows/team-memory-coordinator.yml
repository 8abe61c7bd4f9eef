# Updates this repository's wiki for one or more repositories, one request at a time. Keep this file's name.
name: Team memory coordinator

on:
  workflow_dispatch:
    inputs:
      pull_request_number:
        description: For a run by hand, a merged pull request
      source_repository:
        description: Whose merges; by default this repository's
      source_run_id:
        description: Set by the post-merge workflow
      source_run_attempt:
        description: Set by the post-merge workflow
      push_before:
        description: Set by the post-merge workflow
      push_after:
        description: Set by the post-merge workflow

permissions: {}

# On Enterprise Server, which has no `queue`, remove this whole block.
concurrency:
  group: issuelens-team-memory
  queue: max # each request has merges of its own, so none may be dropped

jobs:
  record:
    name: Record
    if: vars.ISSUELENS_TEAM_MEMORY_ENABLED == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 35
    permissions:
      actions: read # to check the run that asked
      contents: write # to update the wiki; with `agent-url`, read is enough
      pull-requests: read # to read the merged pull requests
    steps:
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: team-memory
          # The other repositories that may use this wiki, such as {"owner/repo": 123}. Never take it from an input.
          source-repositories: "{}"
          source-repository: ${{ inputs.source_repository }}
          source-run-id: ${{ inputs.source_run_id }}
          source-run-attempt: ${{ inputs.source_run_attempt }}
          push-before: ${{ inputs.push_before }}
          push-after: ${{ inputs.push_after }}
          pull-request-number: ${{ inputs.pull_request_number }}
        env:
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
