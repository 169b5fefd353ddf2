"""Which histories share a run of sonde, and how that is run and read back.

Compiling and loading cost far more than events do. So a run has several sets of maps side by side, and in some runs
each set serves one history after another, in rounds, and is emptied in between. The other runs have one round,
because a map that anything can empty is stored differently.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from random import Random

SETS = 12
ROUNDS = 1, 1, 24  # of the runs, by turns
BURSTS = 3  # of events, in a history


@dataclass(frozen=True)
class Setting:
    first_seed: int
    rounds: int
    hook: str
    format: str
    is_bundle: bool
    has_every: bool
    max_map_keys: int  # 0 leaves it unset
    # What is asked of sonde after each burst: "dump", "json dump", "reset" or "scrape".
    requests: tuple[tuple[str, ...], ...]

    @property
    def is_profile(self) -> bool:
        return self.format in ("folded", "pprof")

    @property
    def has_control(self) -> bool:
        return any(request != "scrape" for pause in self.requests for request in pause)

    @property
    def has_metrics(self) -> bool:
        return any("scrape" in pause for pause in self.requests)

    def set_of(self, seed: int) -> int:
        return (seed - self.first_seed) % SETS

    def round_of(self, seed: int) -> int:
        return (seed - self.first_seed) // SETS

    def requests_in(self, turn: int) -> tuple[tuple[str, ...], ...]:
        """A round that others follow ends with its maps empty."""
        if turn == self.rounds - 1:
            return self.requests
        return *self.requests[:-1], ("reset",) * self.has_control


@cache
def setting_of_run(run: int) -> Setting:
    """Eight runs in a row have each format, directly and as a bundle."""
    random = Random(f"setting {run}")
    cycle, place = divmod(run, len(ROUNDS))
    # Either server changes how maps are stored, so some runs have neither.
    choices = random.choice([[], [], ["scrape", ""], ["dump", "json dump", "reset", ""], ["dump", "reset", "scrape"]])
    # Reading a map walks all of its buckets, which would be most of the time of many rounds.
    is_long = ROUNDS[place] > 1
    return Setting(first_seed=SETS * (cycle * sum(ROUNDS) + sum(ROUNDS[:place])),
                   rounds=ROUNDS[place],
                   hook=random.choice(["syscall", "uprobe"]),
                   format=["text", "json", "folded", "pprof"][run % 4],
                   is_bundle=(run + run // 4) % 2 == 1,
                   has_every=place == 1,  # waiting for ticks takes too long for many rounds
                   max_map_keys=500 if random.random() < (0.6 if is_long else 0.15) else 0,
                   requests=tuple(tuple(filter(None, random.sample(choices, min(len(choices), 2 - is_long))))
                                  for _ in range(BURSTS)))


def setting_of(seed: int) -> Setting:
    first = seed // (SETS * sum(ROUNDS)) * len(ROUNDS)
    runs = map(setting_of_run, reversed(range(first, first + len(ROUNDS))))
    return next(each for each in runs if each.first_seed <= seed)
