# Records merged pull requests in this repository's wiki, which must already have a page. It needs a model.
name: Team memory

on:
  push:
    branches: [main] # your default branch
  workflow_dispatch:
    inputs:
      pull_request_number:
        description: A merged pull request. An edit that policy holds for review is applied.
        required: true

permissions: {}

# On Enterprise Server, which has no `queue`, remove this whole block.
concurrency:
  group: issuelens-team-memory
  queue: max # each push has merges of its own, so none may be dropped

jobs:
  record:
    name: Record
    if: vars.ISSUELENS_TEAM_MEMORY_ENABLED == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 35
    permissions:
      contents: write # to update the wiki
      pull-requests: read # to read the merged pull requests
    steps:
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: team-memory
          pull-request-number: ${{ inputs.pull_request_number }}
        env:
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
