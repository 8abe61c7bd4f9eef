# By hand, from the default branch, after CI and a reviewer's approval. docs/deploying.md has the one-time set-up.
name: Deploy to Foundry

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: deploy-foundry
  cancel-in-progress: false

defaults:
  run:
    shell: bash # which makes a pipe fail with any of its commands

jobs:
  gate:
    name: Check the commit and the environment
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read # the environment's protection, and CI's runs
      contents: read # the checkout
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - name: Install what Foundry will install
        run: pip install --quiet --requirement requirements.txt
      - name: Check
        run: python -m issuelens.entrypoints.deployment gate | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          GH_TOKEN: ${{ github.token }}

  deploy:
    name: Deploy, and check both protocols
    needs: gate
    runs-on: ubuntu-latest
    timeout-minutes: 40
    environment: foundry-production
    permissions:
      contents: read # the checkout
      id-token: write # signing in to Azure
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.13"
      - uses: Azure/setup-azd@0b7e3a35ab00f2eee7080c845eb39c3f0ebfa553 # v2.4.0
        with:
          version: 1.34.2
      - name: Install
        run: pip install --quiet --requirement requirements.txt
      - name: Deploy
        run: python -m issuelens.entrypoints.deployment foundry | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          AZURE_CLIENT_ID: ${{ secrets.AZURE_CLIENT_ID }}
          AZURE_TENANT_ID: ${{ secrets.AZURE_TENANT_ID }}
          AZURE_SUBSCRIPTION_ID: ${{ secrets.AZURE_SUBSCRIPTION_ID }}
          AZURE_LOCATION: ${{ secrets.AZURE_LOCATION }}
          AZURE_AI_PROJECT_ID: ${{ secrets.AZURE_AI_PROJECT_ID }}
          FOUNDRY_PROJECT_ENDPOINT: ${{ secrets.FOUNDRY_PROJECT_ENDPOINT }}
          AZURE_AI_MODEL_DEPLOYMENT_NAME: ${{ secrets.AZURE_AI_MODEL_DEPLOYMENT_NAME }}
          GITHUB_APP_ID: ${{ vars.ISSUELENS_APP_ID }}
          GITHUB_APP_PRIVATE_KEY_SECRET_URI: ${{ secrets.ISSUELENS_GITHUB_APP_PRIVATE_KEY_SECRET_URI }}
          ISSUELENS_DATABASE_URL: ${{ secrets.ISSUELENS_DATABASE_URL }}
          ISSUELENS_REPOSITORIES: ${{ vars.ISSUELENS_REPOSITORIES }}
          ISSUELENS_REVIEW: ${{ vars.ISSUELENS_REVIEW }}
          ISSUELENS_RELEASE: ${{ github.sha }}
          MAILING_URL: ${{ secrets.MAILING_URL }}
          PERSONAL_NOTIFICATION_URL: ${{ secrets.PERSONAL_NOTIFICATION_URL }}
          RECIPIENTS: ${{ secrets.RECIPIENTS }}
          TOOLBOX_ENDPOINT: ${{ secrets.TOOLBOX_ENDPOINT }}
      - name: Remove azd's state, which holds the secrets
        if: always()
        run: rm -rf .azure
