"""The command line of `./dev generated`."""

import argparse
import sys
import tempfile
from pathlib import Path

from generated.check import MODES, check_seed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev generated")
    parser.add_argument("--queries", type=int, default=300, help="check at least this many (default: 300)")
    parser.add_argument(
        "--seed", type=int, default=0, help="the first seed; each gives tables and 100 queries"
    )
    parser.add_argument("--tarn", type=Path, default=Path("build/tarn"))
    arguments = parser.parse_args()
    passed = failed = 0
    seed = arguments.seed
    while passed + failed < arguments.queries and not failed:
        with tempfile.TemporaryDirectory() as folder:
            for fault in check_seed(arguments.tarn.resolve(), Path(folder), seed, list(MODES)):
                passed, failed = passed + (not fault), failed + bool(fault)
                if fault:
                    print(fault, flush=True)
        seed += 1
    print(f"{passed} passed, {failed} failed")
    return bool(failed)


sys.exit(main())
