# Triages new issues and answers `@issuelens` commands. The work is done in the runner, so you need no server.
name: IssueLens

on:
  issues:
    types: [opened, reopened, edited] # a reporter's edit may answer IssueLens's question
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
      actions: read # to read what earlier runs did, for `@issuelens apply` and `undo`
      contents: read # to read the policy, owner files, source and wiki
      issues: write # to add labels, assignees, comments and reactions
      pull-requests: read # to see an issue's fixes, if this repository is private
    concurrency:
      group: issuelens-issue-${{ github.event.issue.number || inputs.issue_number }}
      cancel-in-progress: false
    steps:
      # Name the repository in which you keep IssueLens, and a commit that you have reviewed.
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: issue-loop
          issue-number: ${{ inputs.issue_number }}
        env:
          # A model is optional. Without one, triage learns from this repository's past issues.
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
