# Reminds reporters who have not answered a question, and lists the issues that could be closed. It never closes one.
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
      contents: read # to read the policy, owner files, source and wiki
      issues: write # to post reminders, and to triage a reply that the issue loop missed
    steps:
      # Name the repository in which you keep IssueLens, and the same commit as in issue-loop.yml.
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: follow-up
        env:
          # A model is optional. Use the same settings as in issue-loop.yml.
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
