import importlib
import sys
import tempfile
from pathlib import Path

NAMES = (
    *("sweep", "turns", "views", "replay", "rereads", "logs", "bill", "advise"),
    *("shipping", "evaluate", "slider", "many", "compare", "startup", "memory"),
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(NAMES)}")
print("| ratio | measured | is | target | holds |\n| --- | --- | --- | --- | --- |")
for name in sys.argv[1:] or NAMES:
    with tempfile.TemporaryDirectory() as folder:
        for ratio in importlib.import_module(f"benchmarks.speed.{name}").measure(Path(folder)):
            print(ratio, flush=True)
