#!/usr/bin/env python3
"""Compare moved uprobes with unmoved ones, on every function of libc, libstdc++ and redis under real work.

Two tracers watch the very same process, one of them with move_uprobes off, and must print the same. It also gives
the share of the calls that hit a cheap instruction, without moves and with them.
"""
import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

SKIPPED = 77
TIMEOUT_S = 600
SOURCE = Path(__file__).resolve().parents[2]
UNPACKED = Path(os.environ.get("SONDE_CACHE", Path.home() / ".cache/sonde")) / "root/usr/bin"


def mixed(*values):
    """An expression that changes when any of the values does, or when two change places."""
    return " + ".join(f"{value} * {2 * i + 3}" for i, value in enumerate(values))


ALL_ARGUMENTS = mixed(*(f"arg{i}" for i in range(6)), "sarg0", 'reg("sp")', 'reg("ip")')
COUNT = "@calls[probe] = count();"
# What a block reads decides how far its probe may move, so each of these moves other probes.
BLOCKS = {
    "count": ("uprobe", ""),
    "two arguments": ("uprobe", f"@sums[probe, func] = sum({mixed('arg0', 'arg1')});"),
    "all arguments": ("uprobe", f"@sums[probe] = sum({ALL_ARGUMENTS});"),
    "ustack": ("uprobe", "@stacks[ustack(raw, 3)] = count();"),
    "dw_ustack": ("uprobe", "if (@seen[probe] < 3) { @seen[probe]++; @stacks[dw_ustack(raw, 12)] = count(); }"),
    "uretprobe": ("uretprobe", "@sums[probe] = sum(retval);"),
    "span": ("span:uprobe", f"@sums[probe] = sum({mixed('arg0', 'arg1', 'retval')});"),
}


@dataclass
class Subject:
    binary: str
    command: list[str]
    drive: Callable[[], None] = lambda: None  # gives the running command its work, and ends it


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


def redis(scratch, size):
    server, socket = str(UNPACKED / "redis-server"), scratch / "redis.socket"

    def drive():
        wait_until(socket.exists)
        for client in (["redis-benchmark", "-q", "-c", "4", "-n", str(20 * size),
                        "-t", "set,get,incr,lpush,lpop,sadd,hset,zadd,mset"], ["redis-cli", "shutdown"]):
            subprocess.run([UNPACKED / client[0], "-s", socket, *client[1:]], check=True,
                           stdout=subprocess.DEVNULL, timeout=TIMEOUT_S)

    return Subject(server, [server, "--port", "0", "--unixsocket", str(socket), "--save", "", "--dir", str(scratch)],
                   drive)


def libc(scratch, size):
    return Subject("libc", ["ls", "-lR", *[str(SOURCE / "docs"), str(SOURCE / "tools")] * size])


def libstdcxx(scratch, size):
    script = scratch / "work.cmake"
    script.write_text(f"foreach(i RANGE {10 * size})\n"
                      '  string(REGEX REPLACE "[0-4]" "x" text "line ${i}")\n'
                      "  list(APPEND all ${text})\n"
                      '  math(EXPR square "${i} * ${i}")\n'
                      "endforeach()\nlist(SORT all)\n")
    return Subject("libstdc++", ["cmake", "-P", str(script)])


SUBJECTS = {"libc": libc, "libstdc++": libstdcxx, "redis": redis}


def start(stack, command, **more):
    process = stack.enter_context(subprocess.Popen(command, **more))
    stack.callback(process.kill)
    return process


def trace_twice(sonde, subject, script, scratch):
    """The output without moves and with them, and what -v said of the second."""
    with ExitStack() as stack:
        traced = start(stack, ["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *subject.command],
                       stdout=subprocess.DEVNULL)
        os.waitpid(traced.pid, os.WUNTRACED)
        tracers = []
        for moves in ("false", "true"):
            out, err = scratch / f"{moves}.out", scratch / f"{moves}.err"
            env = dict(os.environ, BPFTRACE_MOVE_UPROBES=moves, BPFTRACE_MAX_PROBES="100000")
            tracer = start(stack, [sonde, "-v", "-p", str(traced.pid), "-e", 'begin { print("ready"); } ' + script],
                           stdout=stack.enter_context(out.open("w")), stderr=stack.enter_context(err.open("w")),
                           env=env)
            tracers.append((tracer, out, err))
        for tracer, out, err in tracers:
            wait_until(lambda: "ready" in out.read_text() or tracer.poll() is not None)
        traced.send_signal(signal.SIGCONT)
        subject.drive()
        if traced.wait(TIMEOUT_S) != 0:
            raise RuntimeError(f"{subject.command[0]} ended with the status {traced.returncode}")
        for tracer, out, err in tracers:
            if tracer.wait(TIMEOUT_S) != 0:
                raise RuntimeError(err.read_text()[-2000:])
        return tracers[0][1].read_text(), tracers[1][1].read_text(), tracers[1][2].read_text()


def rows_of(output):
    return Counter(re.findall(r"^@\w+\[.*?\]: -?\d+$", output, re.M | re.S))


def calls_by_fate(output, log):
    fates = dict(re.findall(r"^Site (.*) at file offset \w+(, moved|, not moved|)", log, re.M))
    calls = Counter()
    for probe, count in re.findall(r"^@calls\[(.*)\]: (\d+)$", output, re.M):
        calls[fates[probe]] += int(count)
    return calls


def compare(sonde, name, block, size):
    with tempfile.TemporaryDirectory() as folder:
        subject = SUBJECTS[name](Path(folder), size)
        family, body = BLOCKS[block]
        script = f'{family}:"{subject.binary}":* {{ {COUNT} {body} }}'
        unmoved, moved, log = trace_twice(sonde, subject, script, Path(folder))
    calls = calls_by_fate(moved, log)
    total = max(calls.total(), 1)
    print(f"{name:10} {block:14} {total:9} calls, cheap {calls[''] / total:4.0%} unmoved"
          f" and {(calls[''] + calls[', moved']) / total:4.0%} moved", flush=True)
    before, after = rows_of(unmoved), rows_of(moved)
    for title, rows in (("only unmoved", before - after), ("only moved", after - before)):
        for row in list(rows)[:10]:
            print(f"  {title}: {row}")
    if calls[", moved"] == 0:
        print("  no call hit a moved probe")
    return before == after and calls[", moved"] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sonde")
    parser.add_argument("--subject", choices=SUBJECTS, action="append")
    parser.add_argument("--block", choices=BLOCKS, action="append")
    parser.add_argument("--size", type=int, default=5, help="how much work there is")
    options = parser.parse_args()
    subjects = options.subject or list(SUBJECTS)
    if os.geteuid() or ("redis" in subjects and not shutil.which(UNPACKED / "redis-server")):
        print("skipped: it needs root, and the redis that scripts/setup unpacks")
        return SKIPPED
    blocks = options.block or list(BLOCKS)
    results = [compare(options.sonde, name, block, options.size) for name in subjects for block in blocks]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
