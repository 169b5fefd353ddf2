#!/usr/bin/env python3
"""Compare diagnostics with the golden files beside this script. A case looks like this:

    === its name
    run: diagnose --unsafe      optional: a shell command, run in an empty folder with the script as its input
    --- script
    begin { print($x); }
    --- output
    what the command prints, on either stream

`diagnose` checks a script against the fake machine. Only kernel.golden runs sonde itself, and needs root.
"""

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parent.parent / "src"
OUTPUT = "--- output\n"
SKIPPED = 77


def output_of(case: str, build: Path) -> str:
    head, _, script = case.partition("--- script\n")
    command = "\n".join(re.findall(r"^run: (.*)", head, re.M)) or "diagnose"
    path = f"{build}/tests/bin:{build}/bin:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        run = subprocess.run(["sh", "-c", command], input=script.removesuffix("\n"), cwd=folder, encoding="utf-8",
                             env={"PATH": path, "LC_ALL": "C"}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                             timeout=300, check=False)
    output = run.stdout.replace(os.path.realpath(folder), ".")
    expected_status = int("ERROR: " in output or '"severity": "error"' in output)
    return output if run.returncode == expected_status else f"{output}status {run.returncode}\n"


def regenerated(text: str, build: Path) -> str:
    introduction, *cases = re.split(r"^(?==== )", text, flags=re.M)
    inputs = [case.partition(OUTPUT)[0].rstrip("\n") + "\n" for case in cases]
    return introduction + "\n".join(case + OUTPUT + output_of(case, build) for case in inputs)


def check_tags(goldens: list[Path]) -> int:
    tags = {tag for path in SOURCES.rglob("*.[ch]*") for tag in re.findall(r'"([a-z0-9-]+)"_tag', path.read_text())}
    shown = {tag for path in goldens for tag in re.findall(r"(?:ERROR|WARNING): .* \[(.+)\]$", path.read_text(), re.M)}
    for tag in sorted(tags - shown):
        print(f"no golden case shows [{tag}]")
    print(f"{len(tags & shown)} of {len(tags)} tags have a golden case")
    return 0 if tags and tags <= shown else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("goldens", nargs="*", type=Path, default=sorted(HERE.glob("*.golden")))
    parser.add_argument("--build", type=Path, default=SOURCES.parent / "build")
    parser.add_argument("--update", action="store_true", help="write the present output into the files")
    parser.add_argument("--tags", action="store_true", help="check that every tag in src/ has a case")
    options = parser.parse_args()
    if options.tags:
        return check_tags(options.goldens)

    status = 0
    for path in options.goldens:
        if path.stem == "kernel" and os.geteuid():
            print(f"skipped {path.name}: loading programs needs root")
            status = status or (0 if options.update else SKIPPED)
            continue
        old = path.read_text(encoding="utf-8")
        new = regenerated(old, options.build.resolve())
        if options.update:
            path.write_text(new, encoding="utf-8")
        elif new != old:
            sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), path.name, "now"))
            print("if that is right, run: scripts/build update_diagnostics")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
