# Keeps this repository's issues in the Actions cache, so that triage learns from all of them and not only the latest.
# It is a workflow of its own because GitHub turns off a scheduled one after 60 quiet days.
name: IssueLens history

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: issuelens-history

jobs:
  sync:
    name: Sync
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: read # the issues, their events and their comments
      pull-requests: read # the fixes that mention an issue, in a private repository
    steps:
      # Put in where IssueLens is kept, and the same commit as in the issue loop.
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: sync
