"""The interfaces (command line, HTTP, MCP and GitHub Actions), and the wiring that they share."""

import os

# Before anything imports numpy. Our matrices are small, and a pool of BLAS threads would double a triage's CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
