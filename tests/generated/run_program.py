"""Runs a batch of programs as one script, and compares what it prints with what the evaluator says."""

import difflib
import itertools
import re
import subprocess
from dataclasses import dataclass

from evaluate import evaluate
from generate import generate
from syntax import Program, program_text

TIMEOUT_S = 600
# Each fires once, as the command of -c ends. They are four types of program to the kernel.
PROBES = {
    "begin": "begin",
    "uprobe": "uprobe:libc:_exit /pid == cpid/",
    "tracepoint": "tracepoint:sched:sched_process_exit /pid == cpid/",
    "syscall": "tracepoint:syscalls:sys_enter_exit_group /pid == cpid/",
}


def comparable(lines: list[str]) -> list[str]:
    """Other tests check how a map's entries are sorted."""
    groups = itertools.groupby(filter(None, lines), key=lambda line: re.findall(r"^@\w+", line))
    return [line for name, group in groups for line in (sorted(group) if name else group)]


@dataclass(frozen=True)
class Programs:
    sonde: str
    hook: str
    batch: int
    noun = "programs"

    def generate(self, seed: int) -> Program:
        return generate(seed, is_live=self.hook != "begin")

    def batch_of(self, seed: int) -> int:
        return seed // self.batch

    def describe(self, program: Program) -> str:
        return program_text(program, PROBES[self.hook])

    def check(self, programs: list[Program]) -> str:
        """What is wrong with the programs as one script, or nothing."""
        command = [self.sonde, "-q", "--no-warnings", *([] if self.hook == "begin" else ["-c", "/bin/true"]), "-"]
        try:
            run = subprocess.run(command, input="".join(map(self.describe, programs)), capture_output=True, text=True,
                                 errors="replace", timeout=TIMEOUT_S, check=False)
        except subprocess.TimeoutExpired:
            return "no end"
        if run.returncode:
            return f"status {run.returncode}\n{run.stderr}"
        expected, printed = comparable(evaluate(programs)), comparable(run.stdout.splitlines())
        difference = list(difflib.unified_diff(expected, printed, "expected", "printed", lineterm="", n=1))
        return "\n".join(["wrong output", *difference]) if difference else ""
