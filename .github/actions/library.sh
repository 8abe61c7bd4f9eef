# shellcheck shell=bash
# setup-python's interpreter, $PYTHON, finds its library unaided only where GitHub's own runners keep it.
# This is set for one step at a time, so that the rest of the job keeps its own Python.
export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
