#!/usr/bin/env bash
# Installs this checkout into $RUNNER_TEMP/issuelens-venv: `install.sh light` first, then `install.sh all`.
set -euo pipefail
cd "$(dirname "$0")/../.." # away from the job's workspace, whose files could configure the installers
source .github/actions/library.sh
export VIRTUAL_ENV="$RUNNER_TEMP/issuelens-venv"
tools="$RUNNER_TEMP/issuelens-uv"

uv() { "$tools/bin/uv" --quiet --no-config "$@"; }

if [ "$1" = light ]; then
  "$PYTHON" -I -m pip install --quiet --disable-pip-version-check --upgrade --target "$tools" uv==0.14.0
  uv venv --clear --python "$PYTHON" "$VIRTUAL_ENV"
  uv pip install --constraint constraints.txt --requirement .github/actions/light.txt
  uv pip install --no-deps .
else
  uv pip install --constraint constraints.txt --requirement pyproject.toml
fi
