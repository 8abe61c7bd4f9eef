# Each Monday, puts whose turn it is into the job summary. It needs no model.
name: IssueLens weekly attention

on:
  schedule:
    - cron: "29 7 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: issuelens-weekly-attention

jobs:
  attention:
    name: Whose turn it is
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # policy
      issues: read # the issues, their events and their comments
      pull-requests: read # the fixes that mention an issue, in a private repository
    steps:
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: attention
          # To have it mailed too, add `digest: email` here, and set the two values below.
        env:
          MAILING_URL: ${{ secrets.MAILING_URL }}
          RECIPIENTS: ${{ vars.RECIPIENTS }}
