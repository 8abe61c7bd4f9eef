#!/usr/bin/env bash
# Runs one of the action's steps: `run.sh prepare`, `run.sh run` or `run.sh queue`.
set -euo pipefail
# shellcheck source=.github/actions/library.sh
source "$(dirname "$0")/library.sh"
# -I keeps the workspace, which may be a stranger's checkout, off Python's path.
exec "$RUNNER_TEMP/issuelens-venv/bin/python" -I -m issuelens.entrypoints.action "$1"
