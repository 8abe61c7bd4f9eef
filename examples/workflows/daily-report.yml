# Puts the day's critical issues into the job summary. It needs a model. To have them mailed too, ask for that in
# `input`, and add MAILING_URL and RECIPIENTS to `env`.
name: IssueLens daily report

on:
  schedule:
    - cron: "43 6 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: issuelens-daily-report

jobs:
  report:
    name: Critical issues
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # to read the policy
      issues: read # to read the issues and their comments
    steps:
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: task
          input: Find the critical issues of the last 24 hours in ${{ github.repository }}.
        env:
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
