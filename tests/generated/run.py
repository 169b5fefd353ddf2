#!/usr/bin/env python3
"""Run generated programs or histories in the kernel, and compare what they show with what the evaluator says."""

import argparse
import itertools
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from run_history import Histories
from run_program import PROBES, Programs
from shrink import shrink

SKIPPED = 77
Subject = Programs | Histories


def failures(subject: Subject, seeds: list[int]) -> list[tuple[list[int], str]]:
    generated: list[Any] = [subject.generate(seed) for seed in seeds]
    problem = subject.check(generated)
    if not problem:
        return []
    halves = [seeds[: len(seeds) // 2], seeds[len(seeds) // 2:]] if len(seeds) > 1 else []
    return [each for half in halves for each in failures(subject, half)] or [(seeds, problem)]


def explain(subject: Subject, seed: int) -> bool:
    def symptom(program: Any) -> tuple[str, list[str]]:
        problem = subject.check([program])
        return problem.partition("\n")[0], re.findall(r"ERROR: .* \[([a-z-]+)\]", problem)[:1]

    program: Any = subject.generate(seed)
    first = symptom(program)
    if first[0]:
        program = shrink(program, subject.describe, lambda smaller: symptom(smaller) == first)
    print(subject.describe(program) + (subject.check([program]) or "passes"))
    return not first[0]


def fixtures_beside(sonde: str) -> Path:
    return Path(shutil.which(sonde) or sonde).resolve().parent.parent / "tests/fixtures"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sonde", help="the program to test")
    parser.add_argument("--histories", action="store_true", help="generate histories instead of programs")
    parser.add_argument("--fixtures", type=Path, default=os.environ.get("SONDE_FIXTURES"),
                        help="the built fixtures, which histories need; by default those of sonde's build")
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--hook", choices=PROBES, default="begin", help="the probe that the programs run in")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--batch", type=int, default=5, help="programs that share a run")
    parser.add_argument("--shrink", action="store_true", help="show the one program of --seed, made small if it fails")
    options = parser.parse_args()
    subject: Subject = Programs(options.sonde, options.hook, options.batch)
    if options.histories:
        fixtures = options.fixtures or fixtures_beside(options.sonde)
        subject = Histories(options.sonde, str(fixtures.resolve() / "history"))
    if os.geteuid():
        print("skipped: loading programs needs root")
        return SKIPPED
    if options.shrink:
        return 0 if explain(subject, options.seed) else 1

    seeds = range(options.seed, options.seed + options.count)
    batches = [list(batch) for _, batch in itertools.groupby(seeds, key=subject.batch_of)]
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for found in pool.map(lambda batch: failures(subject, batch), batches):
            for culprits, problem in found:
                failed += len(culprits)
                print(f"FAIL --seed {culprits[0]} --count {len(culprits)}: {problem[:2000]}", flush=True)
    print(f"{len(seeds) - failed} {subject.noun} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
