# Each day, picks one issue that is safe to fix, or none, and opens a verified draft pull request.
#
# Allow GitHub Actions to create pull requests in the repository's settings. The variables and the secret are those of
# issuelens-worker.yml. Without a PostgreSQL address in the secret ISSUELENS_DATABASE_URL no run is remembered, so an
# issue that beat the model can be picked again.
name: IssueLens daily fix

on:
  schedule:
    - cron: "23 9 * * *"
  workflow_dispatch:
    inputs:
      clear_memory:
        description: Empty the cache memory first
        type: boolean

permissions: {}

concurrency:
  group: issuelens-daily-fix

jobs:
  fix:
    name: Scan, fix and verify
    # Ubuntu 24.04 restricts the user namespaces that bubblewrap needs; see docs/coding-loop.md.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write # the two new branches
      issues: write # the report and the labels
      pull-requests: write # the draft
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

      # Only the cache memory. A fork's pull request can restore a cache, so the rest of ISSUELENS_HOME stays out of it.
      - name: Restore the cache memory
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/issuelens/cache-memory
          key: issuelens-memory-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: issuelens-memory-

      - name: Work
        shell: bash
        env:
          CLEAR: ${{ inputs.clear_memory && 'yes' || '' }}
          OPERATOR_YAML: ${{ vars.ISSUELENS_OPERATOR_YAML }}
          GH_TOKEN: ${{ github.token }}
          ISSUELENS_DATABASE_URL: ${{ secrets.ISSUELENS_DATABASE_URL }}
          ISSUELENS_HOME: ${{ runner.temp }}/issuelens
          ISSUELENS_MODEL_BASE_URL: ${{ vars.ISSUELENS_MODEL_BASE_URL }}
          ISSUELENS_MODEL: ${{ vars.ISSUELENS_MODEL }}
          ISSUELENS_MODEL_API_KEY: ${{ secrets.ISSUELENS_MODEL_API_KEY }}
        # Indented, the model's words are a code block in the summary, and they never reach the runner's log.
        run: |
          mkdir -p "$ISSUELENS_HOME/cache-memory"
          export ISSUELENS_OPERATOR_CONFIG="$RUNNER_TEMP/operator.yml"
          printf '%s\n' "$OPERATOR_YAML" > "$ISSUELENS_OPERATOR_CONFIG"
          issuelens fix "$GITHUB_REPOSITORY" --here --apply ${CLEAR:+--clear-memory} |
            sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"

      - name: Save the cache memory
        if: ${{ !cancelled() }}
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/issuelens/cache-memory
          key: issuelens-memory-${{ github.run_id }}-${{ github.run_attempt }}
