#!/usr/bin/env python3
"""Run generated programs in the kernel, and compare what they print with what the evaluator says."""

import argparse
import difflib
import itertools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from evaluate import evaluate
from generate import generate
from shrink import shrink
from syntax import Program, program_text

SKIPPED = 77
TIMEOUT_S = 600
# Each fires once, as the command of -c ends. They are four types of program to the kernel.
PROBES = {
    "begin": "begin",
    "uprobe": "uprobe:libc:_exit /pid == cpid/",
    "tracepoint": "tracepoint:sched:sched_process_exit /pid == cpid/",
    "syscall": "tracepoint:syscalls:sys_enter_exit_group /pid == cpid/",
}


@dataclass(frozen=True)
class Subject:
    sonde: str
    hook: str

    def generate(self, seed: int) -> Program:
        return generate(seed, is_live=self.hook != "begin")

    def script(self, programs: list[Program]) -> str:
        return "".join(program_text(program, PROBES[self.hook]) for program in programs)

    def command(self) -> list[str]:
        return [self.sonde, "-q", "--no-warnings", *([] if self.hook == "begin" else ["-c", "/bin/true"]), "-"]


def comparable(lines: list[str]) -> list[str]:
    """Other tests check how a map's entries are sorted."""
    groups = itertools.groupby(filter(None, lines), key=lambda line: re.findall(r"^@\w+", line))
    return [line for name, group in groups for line in (sorted(group) if name else group)]


def check(subject: Subject, programs: list[Program]) -> str:
    """What is wrong with the programs as one script, or nothing."""
    try:
        run = subprocess.run(subject.command(), input=subject.script(programs), capture_output=True, text=True,
                             errors="replace", timeout=TIMEOUT_S, check=False)
    except subprocess.TimeoutExpired:
        return "no end"
    if run.returncode:
        return f"status {run.returncode}\n{run.stderr}"
    expected, printed = comparable(evaluate(programs)), comparable(run.stdout.splitlines())
    difference = list(difflib.unified_diff(expected, printed, "expected", "printed", lineterm="", n=1))
    return "\n".join(["wrong output", *difference]) if difference else ""


def failures(subject: Subject, seeds: range) -> list[tuple[range, str]]:
    problem = check(subject, [subject.generate(seed) for seed in seeds])
    if not problem:
        return []
    halves = [seeds[: len(seeds) // 2], seeds[len(seeds) // 2:]] if len(seeds) > 1 else []
    return [each for half in halves for each in failures(subject, half)] or [(seeds, problem)]


def explain(subject: Subject, seed: int) -> bool:
    def symptom(program: Program) -> tuple[str, list[str]]:
        problem = check(subject, [program])
        return problem.partition("\n")[0], re.findall(r"ERROR: .* \[([a-z-]+)\]", problem)[:1]

    program = subject.generate(seed)
    first = symptom(program)
    if first[0]:
        program = shrink(program, lambda smaller: symptom(smaller) == first)
    print(subject.script([program]) + (check(subject, [program]) or "passes"))
    return not first[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sonde", help="the program to test")
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--hook", choices=PROBES, default="begin", help="the probe that the programs run in")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--batch", type=int, default=5, help="programs that share a run")
    parser.add_argument("--shrink", action="store_true", help="show the one program of --seed, made small if it fails")
    options = parser.parse_args()
    subject = Subject(options.sonde, options.hook)
    if os.geteuid():
        print("skipped: loading programs needs root")
        return SKIPPED
    if options.shrink:
        return 0 if explain(subject, options.seed) else 1

    seeds = range(options.seed, options.seed + options.count)
    batches = [seeds[first: first + options.batch] for first in range(0, len(seeds), options.batch)]
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for found in pool.map(lambda batch: failures(subject, batch), batches):
            for culprits, problem in found:
                failed += len(culprits)
                print(f"FAIL --seed {culprits[0]} --count {len(culprits)}: {problem[:2000]}", flush=True)
    print(f"{len(seeds) - failed} programs passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
