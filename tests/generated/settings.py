"""The ways in which Tarn runs a query. None may change its answer."""

import random
from dataclasses import dataclass

# Each switch is what turns it on, in one of several ways. Off is the default.
SWITCHES = [
    ["SET spark.sql.adaptive.enabled=false"],
    ["SET tarn.scan.pruning=false"],
    ["SET tarn.cpu.simd=false"],
    ["SET tarn.exec.batchRows=3", "SET tarn.exec.batchRows=7", "SET tarn.exec.batchRows=1"],
    ["SET tarn.exec.forceSpill=true; SET spark.sql.shuffle.partitions=2"],
    [f"SET tarn.join.strategy={strategy}" for strategy in ("merge", "partitioned", "broadcast")],
    ["SET spark.sql.adaptive.advisoryPartitionSizeInBytes=1"],  # one round for each bucket
    ["USE files"],  # the same rows without buckets or partitions
]
THREADS = (2, 1, 16)


@dataclass(frozen=True)
class Way:
    threads: int
    switches: tuple[str, ...] = ()

    @property
    def is_optimized(self) -> bool:
        return not any("disabledRules" in switch for switch in self.switches)

    def script(self, query: str) -> str:
        return "; ".join(["RESET", "USE default", *self.switches, query])


def draw_ways(chance: random.Random, rules: list[str]) -> list[Way]:
    """One way for each of THREADS: the defaults, then two that share the switches out between them.

    Every query so meets every switch both on and off, and a long run meets every combination.
    """
    halves: list[list[str]] = [[], []]
    some_rules = ",".join(rule for rule in rules if chance.random() < 0.2) or "all"
    optimizer = [f"SET tarn.optimizer.disabledRules={names}" for names in ("all", "all", some_rules)]
    for switch in [*SWITCHES, optimizer]:
        chance.choice(halves).append(chance.choice(switch))
    return [Way(threads, tuple(switches)) for threads, switches in zip(THREADS, [[], *halves], strict=True)]
