# Works on a fix or a question that your IssueLens server hands to it. It cannot write to the repository. It uploads
# its result, and the server verifies the patch again and opens the draft pull request.
#
# Set the secret ISSUELENS_MODEL_API_KEY, and these repository variables:
#   ISSUELENS_PACKAGE         a pip requirement that pins the version of IssueLens that you run
#   ISSUELENS_OPERATOR_YAML   the text of your operator's file (see docs/coding-loop.md)
#   ISSUELENS_MODEL_BASE_URL  the address of your model's server
#   ISSUELENS_MODEL           the name of the model
name: IssueLens worker
run-name: issuelens ${{ inputs.correlation_id }} # the server finds the run by this name

on:
  workflow_dispatch:
    inputs:
      correlation_id:
        description: Names this job, so that a retry finds it
        type: string
        required: true
      issue:
        description: The issue's number, or none for a researcher's question
        type: string
        default: ""
      profile:
        description: A researcher only reads
        type: choice
        options: [researcher, editor]
        required: true
      task:
        description: The maintainer's instructions
        type: string
        default: ""

permissions:
  contents: read
  issues: read
  pull-requests: read

concurrency:
  group: issuelens-worker-${{ inputs.correlation_id }}

jobs:
  work:
    # Ubuntu 24.04 restricts the user namespaces that bubblewrap needs; see docs/coding-loop.md.
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - name: Install the sandbox
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap socat python3-venv
          printf '%s\n' 'abi <abi/4.0>,' 'profile bwrap /usr/bin/bwrap flags=(unconfined) {' '  userns,' '}' |
            sudo apparmor_parser --replace

      - name: Install IssueLens
        env:
          PACKAGE: ${{ vars.ISSUELENS_PACKAGE }}
        run: pipx install "${PACKAGE:?Set the repository variable ISSUELENS_PACKAGE.}"

      # Cache only the model's notes. A fork's pull request can read the cache, so keep the rest of ISSUELENS_HOME out.
      - name: Restore the cache memory
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/issuelens/cache-memory
          key: issuelens-memory-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: issuelens-memory-

      - name: Work
        # Inputs arrive as variables, so that their text cannot become part of the script.
        env:
          ISSUE: ${{ inputs.issue }}
          PROFILE: ${{ inputs.profile }}
          TASK: ${{ inputs.task }}
          OPERATOR_YAML: ${{ vars.ISSUELENS_OPERATOR_YAML }}
          GH_TOKEN: ${{ github.token }}
          ISSUELENS_HOME: ${{ runner.temp }}/issuelens
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
        run: |
          mkdir -p "$ISSUELENS_HOME/cache-memory"
          export ISSUELENS_OPERATOR_CONFIG="$RUNNER_TEMP/operator.yml"
          printf '%s\n' "$OPERATOR_YAML" > "$ISSUELENS_OPERATOR_CONFIG"
          issuelens fix "$GITHUB_REPOSITORY${ISSUE:+#$ISSUE}" --here --json --profile="$PROFILE" \
            --instructions="$TASK" > "$RUNNER_TEMP/result.json"

      - name: Save the cache memory
        if: ${{ !cancelled() }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/issuelens/cache-memory
          key: issuelens-memory-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Hand back the result
        if: ${{ !cancelled() }}
        # On Enterprise Server, which has no v4, use v3.2.2.
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: issuelens-result
          path: ${{ runner.temp }}/result.json
          retention-days: 7
