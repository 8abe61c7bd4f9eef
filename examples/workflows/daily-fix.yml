# Each day, looks for one issue that is safe to fix. If it can verify a fix, it opens a draft pull request.
#
# In the repository's settings, allow GitHub Actions to create pull requests. Then set the variables and the secret
# that issuelens-worker.yml describes. To keep the log of each run too, put a PostgreSQL address in the secret
# ISSUELENS_DATABASE_URL.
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
      contents: write # to push the fix and its verification branch
      issues: write # to comment on the issue and create labels
      pull-requests: write # to open the draft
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

      # Cache only the model's notes and the list of failed fixes. A fork's pull request can read the cache, so keep
      # the rest of ISSUELENS_HOME out.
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
        # Indenting makes the model's words a code block in the summary. They stay out of the log, which obeys commands.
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
