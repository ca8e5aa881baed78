"""The command line of `./dev generated`."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from generated.check import check_seed

QUERIES_PER_SEED = 300


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev generated")
    parser.add_argument("--queries", type=int, default=1000, help="check at least this many (default: 1000)")
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        help=f"the first seed; each gives tables and {QUERIES_PER_SEED} queries",
    )
    parser.add_argument("--keep-going", action="store_true", help="do not stop after a seed that fails")
    parser.add_argument("--tarn", type=Path, default=Path("build/tarn"))
    arguments = parser.parse_args()
    outcomes: Counter[str] = Counter()
    seed = arguments.seed
    while outcomes["agree on rows"] + outcomes["agree on no rows"] + outcomes["disagree"] < arguments.queries:
        with tempfile.TemporaryDirectory() as folder:
            for outcome, details in check_seed(
                arguments.tarn.resolve(), Path(folder), seed, QUERIES_PER_SEED
            ):
                outcomes[outcome] += 1
                if details:
                    print(details, flush=True)
        seed += 1
        if outcomes["disagree"] and not arguments.keep_going:
            break
    print(
        f"seeds {arguments.seed} to {seed - 1}:",
        ", ".join(f"{count} {name}" for name, count in outcomes.most_common()),
    )
    return bool(outcomes["disagree"])


sys.exit(main())
