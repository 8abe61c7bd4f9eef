# Triages new issues and answers `@issuelens` commands, in the runner: no server, no account.
name: IssueLens

on:
  issues:
    types: [opened, reopened, edited] # a reporter's edit may answer our question
  issue_comment: # zizmor: ignore[dangerous-triggers] nothing is checked out, and no comment meets a shell
    types: [created, edited]
  workflow_dispatch:
    inputs:
      issue_number:
        description: The issue to look at. Effects that policy holds for review are applied.
        required: true

permissions: {}

jobs:
  issue-loop:
    name: Issue loop
    if: ${{ !github.event.issue.pull_request && github.event.comment.user.type != 'Bot' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read # earlier runs' records, for `@issuelens apply` and `undo`
      contents: read # policy, owners, source and wiki
      issues: write # labels, assignees, comments and reactions
      pull-requests: read # the fixes that mention an issue, in a private repository
    concurrency:
      group: issuelens-issue-${{ github.event.issue.number || inputs.issue_number }}
      cancel-in-progress: false
    steps:
      # Put in where IssueLens is kept, and a commit that you have reviewed.
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: issue-loop
          issue-number: ${{ inputs.issue_number }}
        env:
          # Optional. With no model, triage uses the repository's own history.
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
