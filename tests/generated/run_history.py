"""Runs a batch of histories in one sonde, and compares what it shows with what the evaluator says.

The fixture `history` makes the events. After each burst of them a mark is printed. Once that is read, sonde has
handled the whole burst, and what it answers to a request is certain.
"""

from __future__ import annotations

import difflib
import itertools
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import formats
from evaluate_history import Batch, Trace, Transcript
from formats import Output, Row
from generate_history import FIRST_CODE, generate_history
from settings import Setting, setting_of
from syntax import Event, History, block_text, body_text, statement_text

TIMEOUT_S = 600
OPENING, CLOSING, NEVER = FIRST_CODE - 1, FIRST_CODE - 2, FIRST_CODE - 3
PROBES = {
    "syscall": ("tracepoint:syscalls:sys_enter_pwrite64", "args.fd", "args.buf", "args.count", "args.pos"),
    "uprobe": ("uprobe:FIXTURE:event", "arg0", "arg1", "arg2", "arg3"),
}
MARK = "end of burst"
# A tick of --every must fall between bursts. These maps, the first and the last that it takes, count both ends of
# each burst, so a tick that shows anything but two has split one. The run is then repeated with a longer period.
BEATS = "@first[0] = count();", "@last = count();"
PERIODS_MS = [1500, 4000, 10_000, 30_000] if "SONDE_GUEST" in os.environ else [200, 800, 3000, 10_000, 30_000]
OWN_OUTPUT = re.compile(rf"{MARK}|Attached \d+ probe|attached_probes|http://")


class Failure(Exception):
    pass


class SplitBurst(Exception):
    pass


def script_text(batch: Batch) -> str:
    setting, histories = batch.setting, batch.histories
    probe, code, text, key, number = PROBES[setting.hook]
    first, last = BEATS if setting.has_every else ("", "")
    mark = f'printf("{MARK}\\n");'
    begin = [first, first, *(body_text(each.begin) for each in histories if each.begin), last, last, mark]
    body = [f"$code = {code}; $key = (uint64){key}; $number = (int64){number}; $text = str({text});",
            *(statement_text(operation) for each in batch.sets for operation in each.body)]
    if setting.has_every:
        body.append(f"if ($code == {OPENING} || $code == {CLOSING}) {{ {first} {last} }}")
    if setting.is_profile:  # with several profiles, each stack begins with its map's name
        body.append(f"if ($code == {NEVER}) {{ @unused1[ustack(1)] = 1; @unused2[ustack(1)] = 1; }}")
    body.append(f"if ($code == {CLOSING}) {{ {mark} }}")
    end = [body_text(each.end) for each in histories if each.end]
    return "\n".join([*([f"config = {{ max_map_keys = {setting.max_map_keys} }}"] if setting.max_map_keys else []),
                      *(statement_text(declaration) for each in batch.sets for declaration in each.declarations),
                      "begin " + block_text(list(filter(None, begin))),
                      f"{probe} /pid == cpid/ {block_text(body)}",
                      *(["end " + block_text(end)] if end else []), ""])


def burst_text(events: list[Event]) -> str:
    return "".join(statement_text(event) + "\n" for event in (Event(OPENING), *events, Event(CLOSING)))


def exchange(family: int, address: str | tuple[str, int], request: str) -> str:
    with socket.socket(family) as connection:
        connection.settimeout(TIMEOUT_S)
        connection.connect(address)
        connection.sendall(request.encode())
        return connection.makefile(encoding="utf-8", errors="replace").read()


class Session:
    """One sonde, from its start to its end."""

    def __init__(self, process: subprocess.Popen[str], batch: Batch, folder: Path) -> None:
        assert process.stdin and process.stdout
        self.process, self.events, self.output = process, process.stdin, process.stdout
        self.batch, self.setting, self.folder = batch, batch.setting, folder
        self.lines: list[str] = []
        self.transcript = Transcript()

    def read_until(self, *words: str) -> str:
        for line in self.output:
            self.lines.append(line)
            if any(word in line for word in words):
                return line
        raise Failure(f"status {self.process.wait()}\n{''.join(self.lines[-40:])}")

    def wait_for_burst(self) -> None:
        if MARK not in self.read_until(MARK, "@first", "@last"):
            raise SplitBurst
        for name in ("@first", "@last") if self.setting.has_every else ():
            if not re.search(name + r".*: 2\b", self.read_until("@first", "@last")):
                raise SplitBurst

    def read(self, text: str, is_json: bool) -> Output:
        return formats.read_json(text, self.batch.keyed) if is_json else formats.read_text(text)

    def ask(self, request: str) -> None:
        if request == "scrape":
            port = int(re.findall(r"127\.0\.0\.1:(\d+)", "".join(self.lines))[0])
            page = exchange(socket.AF_INET, ("127.0.0.1", port), "GET /metrics HTTP/1.0\r\n\r\n")
            self.transcript.answers.append(formats.read_metrics(page))
            return
        status, _, text = exchange(socket.AF_UNIX, str(self.folder / "control"), request + "\n").partition("\n")
        if not status.startswith("ok"):
            raise Failure(f"{request} failed\n{text}")
        if request != "reset":
            self.transcript.answers.append(self.read(text, "json" in request))

    def run(self) -> Transcript:
        self.wait_for_burst()
        for events, requests in self.batch.steps():
            self.events.write(burst_text(events))
            self.events.flush()
            self.wait_for_burst()
            for request in requests:
                self.ask(request)
        self.events.close()
        self.lines += self.output
        if self.process.wait():
            raise Failure(f"status {self.process.returncode}\n{''.join(self.lines[-40:])}")
        text = "".join(line for line in self.lines if not OWN_OUTPUT.search(line))
        self.transcript.printed = self.read(text, self.setting.format == "json")
        if self.setting.is_profile:
            reader = formats.read_pprof if self.setting.format == "pprof" else formats.read_folded
            self.transcript.profile = reader((self.folder / "profile").read_bytes())
        return self.transcript


def comparable(output: Output, unordered: set[str] | None) -> Output:
    """Leaves out the maps of this file, and sorts the rows whose order is not defined: all, without `unordered`."""
    output = [each for each in output if isinstance(each, str) or each.map.startswith("@h")]
    if unordered is None:
        return sorted(output, key=lambda row: row[:2])
    groups = itertools.groupby(output, key=lambda each: isinstance(each, Row) and each.map in unordered and each.map)
    return [each for name, group in groups for each in (sorted(group, key=lambda row: row[1]) if name else group)]


def difference(place: str, expected: Output, shown: Output, unordered: set[str] | None) -> list[str]:
    expected, shown = comparable(expected, unordered), comparable(shown, unordered)
    if expected == shown:
        return []

    def lines(output: Output) -> list[str]:
        # A row that is near enough to an expected one is written as that one.
        output = [expected[expected.index(each)] if each in expected else each for each in output]
        return [each if isinstance(each, str) else f"{each.map}[{each.key}]: {dict(sorted(each.figures.items()))}"
                for each in output]

    changes = difflib.unified_diff(lines(expected), lines(shown), "expected", place, lineterm="", n=1)
    return [re.sub("x{9,}", lambda run: f"<{len(run[0])} x>", line) for line in changes] or [f"{place} differs"]


@dataclass(frozen=True)
class Histories:
    sonde: str
    fixture: str
    noun = "histories"

    def generate(self, seed: int) -> History:
        return generate_history(seed)

    def batch_of(self, seed: int) -> int:
        return setting_of(seed).first_seed

    def describe(self, history: History) -> str:
        batch = Batch([history])
        steps = [line for events, requests in batch.steps()
                 for line in (*map(statement_text, events), " ".join([f"-- {MARK}", *requests]))]
        return "\n".join([str(batch.setting), script_text(batch), *steps, ""])

    def command(self, setting: Setting, script: str, folder: Path) -> list[str]:
        (folder / "script.bt").write_text(script.replace("FIXTURE", self.fixture))
        command = [self.sonde, str(folder / "script.bt")]
        if setting.is_bundle:
            compiled = subprocess.run([*command, "--no-warnings", "--aot", folder / "bundle"], capture_output=True,
                                      text=True, errors="replace", timeout=TIMEOUT_S, check=False)
            if compiled.returncode:
                raise Failure(f"status {compiled.returncode}\n{compiled.stderr}")
            command = [str(Path(shutil.which(self.sonde) or self.sonde).with_name("sonde-run")), str(folder / "bundle")]
        command += ["--no-warnings", "-f", setting.format, "-c", self.fixture]
        if setting.is_profile:
            command += ["-o", str(folder / "profile")]
        if setting.has_control:
            command += ["--control", str(folder / "control")]
        return command + (["--metrics", "0"] if setting.has_metrics else [])

    def trace(self, batch: Batch, folder: Path) -> Transcript:
        command = self.command(batch.setting, script_text(batch), folder)
        for period in PERIODS_MS:
            every = ["--every", f"{period}ms"] if batch.setting.has_every else []
            with subprocess.Popen(command + every, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, text=True, errors="replace") as process:
                watchdog = threading.Timer(TIMEOUT_S, process.kill)
                watchdog.start()
                try:
                    return Session(process, batch, folder).run()
                except SplitBurst:
                    continue
                finally:
                    watchdog.cancel()
                    process.kill()
        raise Failure("every run had a tick of --every inside a burst")

    def check(self, histories: list[History]) -> str:
        """What is wrong with the histories as one run, or nothing."""
        batch = Batch(histories)
        try:
            with tempfile.TemporaryDirectory() as folder:
                shown = self.trace(batch, Path(folder))
        except Failure as failure:
            return str(failure)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return f"unreadable\n{error}"
        expected = Trace(batch).run()
        lines = difference("printed", expected.printed, shown.printed, batch.with_stacks)
        lines += difference(batch.setting.format, expected.profile, shown.profile, None)
        requests = [(burst, each) for burst, (_, pause) in enumerate(batch.steps(), 1)
                    for each in pause if each != "reset"]
        for (burst, request), *answers in zip(requests, expected.answers, shown.answers, strict=True):
            unordered = None if request == "scrape" else batch.with_stacks
            lines += difference(f"{request} after burst {burst}", answers[0], answers[1], unordered)
        return "\n".join(["wrong output", *lines]) if lines else ""
