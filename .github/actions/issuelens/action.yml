name: IssueLens
description: Triage, plan or keep the team's wiki current, in the runner or through an IssueLens agent.

inputs:
  request-type:
    description: What to do. One of issue-loop, team-memory, task, attention, follow-up, or sync (which keeps the runner's history in the cache).
    required: true
  input:
    description: With task, the request in your own words, of at most 64 KiB. IssueLens obeys it, so never put an issue's or a comment's text into it.
  digest:
    description: With attention, set this to email or teams to also send the lists to RECIPIENTS.
  issue-number:
    description: The issue for a manual issue-loop run.
  pull-request-number:
    description: The merged pull request for a manual team-memory run.
  github-token:
    description: Reads this repository and, with no agent-url, writes to it.
    default: ${{ github.token }}

  agent-url:
    description: The full /invocations address of your IssueLens service. Without it, the work is done in the runner.
  agent-token:
    description: The ISSUELENS_API_TOKEN of a server. Leave it out for Foundry.
  agent-scope:
    description: The Microsoft Entra scope of a Foundry agent.
  azure-client-id:
    description: The identity that this workflow is federated with.
  azure-tenant-id:
    description: That identity's tenant.
  azure-subscription-id:
    description: Not used. It is accepted so that existing workflows keep working.

  source-repository:
    description: For a coordinator, the repository whose merges to record. By default, this one.
  source-repositories:
    description: For a coordinator, the other repositories that it serves, as JSON from name to numeric id.
    default: "{}"
  source-github-token:
    description: For a coordinator, reads the source's contents, pull requests and workflow runs.
    default: ${{ github.token }}
  source-run-id:
    description: For a coordinator, the post-merge run that asked.
  source-run-attempt:
    description: That run's attempt.
  push-before:
    description: The commit before the range to record.
  push-after:
    description: The last commit of that range, which must be the source run's head.

  output-mode:
    description: What the log shows. hybrid (activity and the agent's text), activity or quiet.
    default: hybrid
  summary-mode:
    description: What the job summary shows. full, status or none.
    default: full

outputs:
  status:
    description: skipped, completed or failed; for team memory, the result's status.
    value: ${{ steps.run.outputs.status || steps.prepare.outputs.status }}
  skip-reason:
    description: Why nothing was done.
    value: ${{ steps.prepare.outputs.skip-reason }}
  response-path:
    description: A file on the runner that holds the answer. Not set for one pull request's team memory.
    value: ${{ steps.run.outputs.response-path }}
  wiki-repository:
    description: The repository whose wiki holds the team's memory.
    value: ${{ steps.run.outputs.wiki-repository }}
  wiki-sha:
    description: That wiki's commit afterwards.
    value: ${{ steps.run.outputs.wiki-sha }}
  record-path:
    description: The job's record, which a workflow on Enterprise Server uploads itself.
    value: ${{ steps.run.outputs.record }}
  record-name:
    description: The name that its artifact must have.
    value: ${{ steps.run.outputs.record-name }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install IssueLens
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh" light

    - id: prepare
      name: Check the event
      shell: bash
      env:
        ISSUELENS_ACTION_INPUTS: ${{ toJSON(inputs) }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/../run.sh" prepare

    - id: install-all
      name: Install what working in the runner needs
      if: steps.prepare.outputs.place == 'runner'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/../install.sh" all

    - name: Restore the history
      if: steps.prepare.outputs.history
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.history }}
        key: ${{ steps.prepare.outputs.cache-key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.cache-key }}

    - id: run
      name: Run IssueLens
      if: steps.prepare.outputs.folder
      shell: bash
      env:
        ISSUELENS_ACTION_INPUTS: ${{ toJSON(inputs) }}
        ISSUELENS_ACTION_FOLDER: ${{ steps.prepare.outputs.folder }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/../run.sh" run

    # What this job held and wrote, for a later `@issuelens apply` or `undo`. Enterprise Server lacks this version.
    - name: Keep the record
      if: >-
        ${{ !cancelled() && steps.run.outputs.record
        && (github.server_url == 'https://github.com' || endsWith(github.server_url, '.ghe.com')) }}
      continue-on-error: true # the work is done, and storage may be full
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: ${{ steps.run.outputs.record-name }}
        path: ${{ steps.run.outputs.record }}
        retention-days: 30

    # GitHub lets a run that an issue or a comment started read the cache, but not write it.
    - name: Save the history
      if: inputs.request-type == 'sync'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.history }}
        key: ${{ steps.prepare.outputs.cache-key }}${{ github.run_id }}-${{ github.run_attempt }}
