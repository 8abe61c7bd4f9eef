# Sends new issues and comments to IssueLens on Foundry, which writes as its own GitHub App. For a server of your own,
# give `agent-token` in place of the Azure inputs and `agent-scope`, and remove the `id-token` permission.
name: IssueLens on Foundry

on:
  issues:
    types: [opened, reopened]
  issue_comment: # zizmor: ignore[dangerous-triggers] nothing is checked out, and no comment meets a shell
    types: [created, edited]
  workflow_dispatch:
    inputs:
      issue_number:
        description: The issue to look at
        required: true

permissions: {}

jobs:
  issue-loop:
    name: Issue loop
    if: ${{ !github.event.issue.pull_request && github.event.comment.user.type != 'Bot' }}
    runs-on: ubuntu-latest
    timeout-minutes: 35
    permissions:
      id-token: write # to sign in to Azure
    # On Enterprise Server, which has no `queue`, remove this whole block.
    concurrency:
      group: issuelens-issue-${{ github.event.issue.number || inputs.issue_number }}
      queue: max # an agent answers only the event that it is sent, so none may be dropped
    steps:
      - uses: OWNER/issuelens/.github/actions/issuelens@REF
        with:
          request-type: issue-loop
          issue-number: ${{ inputs.issue_number }}
          azure-client-id: ${{ secrets.AZURE_CLIENT_ID }}
          azure-tenant-id: ${{ secrets.AZURE_TENANT_ID }}
          agent-url: ${{ secrets.ISSUELENS_AGENT_URL }}
          agent-scope: ${{ secrets.ISSUELENS_AGENT_SCOPE }}
