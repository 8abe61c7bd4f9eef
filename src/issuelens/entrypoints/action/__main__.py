import gc
import os
import sys

# Most of a step's time goes on imports, which frequent garbage collection would slow down.
gc.set_threshold(200_000)

from issuelens.entrypoints.action.steps import main  # noqa: E402

code = main(sys.argv[1], os.environ)
gc.freeze()  # skips the collection that Python runs at exit
sys.exit(code)
