# Each Monday, lists in the job's summary which issues wait for you and which for their reporters. It needs no model.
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
      contents: read # to read the policy
      issues: read # to read the issues, their events and their comments
      pull-requests: read # to see an issue's fixes, if this repository is private
    steps:
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: attention
          # To have it mailed too, add `digest: email` here, and set the two values below.
        env:
          MAILING_URL: ${{ secrets.MAILING_URL }}
          RECIPIENTS: ${{ vars.RECIPIENTS }}
