# Keeps this repository's issues in the Actions cache, so that triage learns from all of them and not only the latest.
# It is separate from issue-loop.yml because GitHub turns off a scheduled workflow after 60 days without activity.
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
      issues: read # to read the issues, their events and their comments
      pull-requests: read # to see an issue's fixes, if this repository is private
    steps:
      # Name the repository in which you keep IssueLens, and the same commit as in issue-loop.yml.
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: sync
