"""Runs every benchmark, each in a process of its own: `python -m bench --data FOLDER`."""

import subprocess
import sys
from pathlib import Path

failed = []
for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    if '__name__ == "__main__"' in path.read_text():
        print(f"\n## {path.stem}", flush=True)
        if subprocess.call([sys.executable, "-m", f"bench.{path.stem}", *sys.argv[1:]]):
            failed.append(path.stem)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
