#!/usr/bin/env python3
"""Compares the arguments and locals that sonde reads with those that gdb reads.

    run.py SONDE --samples                      the programs beside this file, by every compiler
    run.py SONDE --functions F,G -- COMMAND...  any program; --binary names a library of it

Both run the command without address randomisation. gdb runs it twice, and a value that changes from one run to
the next, as one that was never initialised may, is left out.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
HITS = 2
LEAST_SHARE = 0.95
ENVIRONMENT = ["env", "-i", "GOMAXPROCS=1", "GOGC=off", "GODEBUG=asyncpreemptoff=1", "PYTHONHASHSEED=0"]
C_FUNCTIONS = "checksum,settle,many,scale,walk"
SAMPLES = [(f"{compiler} {level} -g -o app {HERE}/sample.c", C_FUNCTIONS, "main")
           for compiler in ("gcc", "clang-19") for level in ("-O0", "-O2")]
SAMPLES += [(f"{compiler} {level} -g -o app {HERE}/sample.cpp", "shop::Cart::add,shop::total,shop::describe", "main")
            for compiler in ("g++", "clang++-19") for level in ("-O0", "-O2")]
SAMPLES += [(f"rustc -Copt-level={level} -g -o app {HERE}/sample.rs",
             "sample::pair,sample::stack,sample::tally,sample::maybe", "main") for level in (0, 2)]
SAMPLES += [(f"go build {flags} -o app {HERE}/sample.go", "main.mix,main.(*Till).Add,main.wide", "main.main")
            for flags in ("", "-gcflags='-N -l'")]


def output_of(command):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)
    if done.returncode != 0:
        sys.exit(f"{shlex.join(map(str, command))[:300]} failed:\n{done.stderr}")
    return done.stdout


def points_of(sonde, binary, functions):
    """Each entry and each line but the first, which is the entry again."""
    points = []
    for function in functions:
        probe = f'uprobe:{binary}:"{function}"'
        lines = re.findall(r"^    (@\S+)", output_of([sonde, "-lv", probe]), re.M)
        if not lines:
            sys.exit(f"sonde lists no lines of {function}")
        points.append({"probe": probe, "function": function, "is_entry": True})
        points += [{"probe": f"uprobe:{binary}{line}", "function": function, "is_entry": False} for line in lines[1:]]
    return points


def read_with_sonde(sonde, points, command, start):
    script = f'uprobe:{command[0]}:"{start}" {{ @started = 1; }} end {{ clear(@hits); clear(@started); }}\n'
    for number, point in enumerate(points):
        script += (f'{point["probe"]} /@started/ {{ if (@hits[{number}, reg("ip")]++ < {HITS}) {{ '
                   f'print(({number}, reg("ip"), args, {"0" if point["is_entry"] else "locals"})); }} }}\n')
    traced = shlex.join(["setarch", "-R", *ENVIRONMENT, *command])
    seen = {}
    for line in output_of([sonde, "-q", "-f", "json", "-c", traced, "-e", script]).splitlines():
        if line.startswith('{"type": "value"'):
            number, address, arguments, variables = json.loads(line)["data"]
            seen.setdefault((number, address), []).append({**(arguments or {}), **(variables or {})})
    return seen


def read_with_gdb(points, places, command, start):
    with tempfile.TemporaryDirectory() as directory:
        task = Path(directory, "task.json")
        task.write_text(json.dumps({"start": start, "hits": HITS, "answer": f"{directory}/answer.json",
                                    "places": [{**points[number], "address": address} for number, address in places]}))
        os.environ["SONDE_GDB_TASK"] = str(task)
        output_of(["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off",
                   "-ex", "set exec-wrapper " + shlex.join(ENVIRONMENT), "-x", HERE / "in_gdb.py",
                   "-ex", "python main()", "--args", *command])
        return dict(zip(places, json.loads(Path(directory, "answer.json").read_text())))


def differences(name, ours, theirs, again):
    """Yields each number that both have read, with whether they agree."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and isinstance(again, dict):
        for member in ours.keys() & theirs.keys() & again.keys():
            yield from differences(f"{name}.{member}", ours[member], theirs[member], again[member])
    elif isinstance(ours, int) and isinstance(theirs, int) and theirs == again:
        yield f"{name}: sonde has {ours}, and gdb {theirs}", ours == theirs


def compare(sonde, binary, functions, command, start):
    points = points_of(sonde, binary, functions)
    ours = read_with_sonde(sonde, points, command, start)
    theirs, again = (read_with_gdb(points, list(ours), command, start) for _ in range(2))
    compared = wanted = read = 0
    faults, missed = [], []
    for place, hits in ours.items():
        where = points[place[0]]["probe"]
        for mine, first, second in zip(hits, theirs[place], again[place]):
            for text, agrees in differences(where, mine, first, second):
                compared += 1
                faults += [] if agrees else [text]
            numbers = [name for name, value in first.items() if isinstance(value, int)]
            wanted += len(numbers)
            missed += [f"{where} {name}" for name in numbers if mine.get(name, "<unavailable>") == "<unavailable>"]
    read = wanted - len(missed)
    print(f"{len(ours)} places, {compared} values compared, {len(faults)} differ, "
          f"{read} of {wanted} integers and pointers read ({100 * read / max(wanted, 1):.1f}%)")
    is_good = not faults and compared > 0 and read >= LEAST_SHARE * wanted
    for text in [] if is_good else faults + [f"not read: {name}" for name in sorted(set(missed))]:
        print("   ", text)
    return is_good


def compare_samples(sonde, only):
    is_good = True
    for build, functions, start in SAMPLES:
        if not build.startswith(only):
            continue
        with tempfile.TemporaryDirectory() as directory:
            print(build.split(" -o ")[0], end=": ", flush=True)
            subprocess.run(build, shell=True, check=True, cwd=directory,
                           env={"GOCACHE": f"{directory}/cache", "CGO_ENABLED": "0", **os.environ})
            program = f"{directory}/app"
            is_good &= compare(sonde, program, functions.split(","), [program], start)
    return is_good


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sonde")
    parser.add_argument("--samples", nargs="?", const="", metavar="COMPILER")
    parser.add_argument("--functions", default="")
    parser.add_argument("--binary")
    words = sys.argv[1:] + ["--"]
    options = parser.parse_args(words[:words.index("--")])
    command = words[words.index("--") + 1:-1]
    if options.samples is not None:
        return compare_samples(options.sonde, options.samples)
    return compare(options.sonde, options.binary or command[0], options.functions.split(","), command, "main")


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
