# Reminds reporters whom an issue waits for, and lists the issues that could be closed. It never closes one.
# It does nothing until .github/issuelens.yml names `follow_up.label`.
name: IssueLens follow-up

on:
  schedule:
    - cron: "47 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: issuelens-follow-up

jobs:
  follow-up:
    name: Follow up
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # policy, owners, source and wiki
      issues: write # reminders, and a triage for a reply whose own run was dropped
    steps:
      # Put in where IssueLens is kept, and the same commit as in the issue loop.
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: follow-up
        env:
          # Optional, as in the issue loop.
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
