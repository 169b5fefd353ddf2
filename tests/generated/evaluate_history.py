"""What a run of histories shows according to the manual, as the rows that formats.py reads."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import aggregations
from aggregations import HISTOGRAMS, Figures
from datatypes import INT64, STR, UINT64, Int, has_stack
from evaluate import Frame, Printed, Store, Value, blank_stores
from formats import Output, Row, in_column, key_of
from generate_history import KEY, NUMBER, STACKS, TEXT
from settings import setting_of
from syntax import Aggregate, Assign, Call, Event, History, Measure, Operation, Place, Program, Statement, Step, nodes


@dataclass
class Transcript:
    """All that is read back from a run."""

    printed: Output = field(default_factory=list)
    answers: list[Output] = field(default_factory=list)  # to each dump and scrape
    profile: Output = field(default_factory=list)


@dataclass
class Batch:
    """Histories that share a run, and what the text of its script says of their maps."""

    histories: list[History]
    keyed: set[str] = field(default_factory=set)
    with_stacks: set[str] = field(default_factory=set)
    measures: dict[str, list[Measure]] = field(default_factory=dict)
    counters: set[str] = field(default_factory=set)  # written by ++ or +=
    state: set[str] = field(default_factory=set)  # written otherwise, or read by a running probe

    def __post_init__(self) -> None:
        self.setting = setting_of(self.histories[0].seed)
        # A history for each set of maps: those of the other rounds have the same operations.
        self.sets = list({self.setting.set_of(each.seed): each for each in self.histories}.values())
        self.study([each.body for each in self.sets], is_live=True)
        self.study([each.begin + each.end for each in self.histories], is_live=False)

    def study(self, code: list[list[Statement]], is_live: bool) -> None:
        unread: set[int] = set()
        for node in nodes(code):
            match node:
                case Place():
                    if node.key:
                        self.keyed.add(node.name)
                    if node.key and has_stack(node.key.type):
                        self.with_stacks.add(node.name)
                    if is_live and id(node) not in unread:
                        self.state.add(node.name)
                case Aggregate():
                    self.measures[node.target.name] = node.measures
                case Assign() | Step():
                    (self.counters if node.op in ("+", "++") else self.state).add(node.target.name)
                    unread.add(id(node.target))
                case Call(name="print" | "clear" | "zero" | "delete"):
                    unread.add(id(node.arguments[0]))

    def is_result(self, name: str) -> bool:
        """Whether --every and reset empty the map."""
        return name in self.measures or name in self.counters and name not in self.state

    def steps(self) -> Iterator[tuple[list[Event], tuple[str, ...]]]:
        """Each burst of all the sets, with what is asked of sonde after it."""
        for turn, group in itertools.groupby(self.histories, key=lambda each: self.setting.round_of(each.seed)):
            for *bursts, requests in zip(*(each.bursts for each in group), self.setting.requests_in(turn)):
                yield [event for burst in bursts for event in burst], requests


def merged(parts: list[Store]) -> Store:
    """Samples are pooled, and plain numbers add up."""
    total = replace(parts[-1], values={})
    for part in parts:
        for key, value in part.values.items():
            total.values[key] = total.values[key] + value if key in total.values else value  # type: ignore
    return total


def rows(name: str, store: Store, keys: list[Value | None], figures: Callable[[Measure, list[int]], Figures]) -> Output:
    output: Output = []
    for key in keys:
        row = Row(name, key_of("" if key is None else str(key)), {})
        for column, measure in enumerate(store.measures):
            row.figures.update(in_column(measure.name, figures(measure, store.samples(key, column))))
        if not store.measures:
            value = store.values[key]
            assert not isinstance(value, tuple)
            row.figures[""] = value if isinstance(value, str) else Int(64, store.value_type != UINT64).wrap(value)
        output.append(row)
    return output


def shown(measure: Measure, samples: list[int], in_table: str) -> Figures:
    """A histogram's count is a figure of its own only in a table or a record of text."""
    figures = aggregations.figures(measure, samples)
    if measure.function in HISTOGRAMS:
        count = figures.pop("count")
        return figures | ({"count" if in_table == "table" else "": count} if in_table else {})
    if measure.function == "tseries":
        chart = figures if samples or in_table == "table" else {}
        return chart | ({"": figures["last"]} if in_table == "record" else {})
    return figures


def printed_rows(printed: Printed, is_json: bool) -> Output:
    store = printed.store
    is_ranked = store.measures[0].function != "tseries" if store.measures else store.value_type != STR
    keys = sorted(store.values, key=lambda key: (store.get(key, INT64) if is_ranked else 0, key))
    is_table = not is_json and store.measures and store.measures[0].name
    in_table = "" if not is_table else "record" if has_stack(store.key_type) else "table"
    return rows(printed.name, store, keys[-printed.top:], lambda *column: shown(*column, in_table))


class Trace:
    """sonde, as the manual describes it."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.setting = batch.setting
        self.output: list[str | Printed] = []
        self.frame = Frame(Program([], []), self.output)
        self.frame.blanks = blank_stores([each.begin + each.body + each.end for each in batch.histories])
        self.operations = {each.code: each.body for history in batch.sets for each in history.body
                           if isinstance(each, Operation)}
        self.answers: list[Output] = []
        self.past: dict[str, list[Store]] = {}  # the intervals of --every

    def maps(self) -> list[tuple[str, Store]]:
        return sorted((name, store) for name, store in self.frame.stores.items() if name.startswith("@"))

    def fire(self, event: Event) -> None:
        stack = " ".join("left" if letter == "l" else "right" for letter in reversed(event.path))
        given: dict[str, Value] = {KEY.name: event.key, NUMBER.name: event.number, TEXT.name: event.text}
        given |= {name: stack if has_path else "" for name, has_path in STACKS.items()}
        self.frame.stores |= {name: Store(values={None: value}) for name, value in given.items()}
        self.frame.run(self.operations.get(event.code, []))

    def past_of(self, name: str, store: Store) -> list[Store]:
        """Metrics start again when anything but --every has cleared the map."""
        past = self.past.get(name, [])
        return past if past and past[-1].intervals + 1 == store.intervals else []

    def tick(self) -> None:
        for name, store in self.maps():
            if self.batch.is_result(name):
                self.output.append(Printed(name, store.copy()))
                self.past[name] = [*self.past_of(name, store), store.copy()]
                store.clear()

    def scrape(self) -> Output:
        output: Output = []
        for name, store in self.maps():
            total = merged([*self.past_of(name, store), store])
            if total.value_type != STR:
                output += rows(name, total, list(total.values), aggregations.metrics)
        for row in output:
            if isinstance(row, Row) and list(row.figures) == [""]:
                row.figures["type"] = "gauge"
        # A counter without a key is served from the start.
        for name in self.batch.measures.keys() - self.batch.keyed - {row[0] for row in output}:
            figures: Figures = {}
            for measure in self.batch.measures[name]:
                empty = aggregations.metrics(measure, [])
                figures |= in_column(measure.name, empty) if empty["type"] == "counter" else {}
            output += [Row(name, "", figures)] if figures else []
        return output

    def answer(self, request: str) -> None:
        if request == "scrape":
            self.answers.append(self.scrape())
        elif request == "reset":
            for name, store in self.maps():
                if self.batch.is_result(name):
                    store.clear()
        else:
            is_json = "json" in request
            self.answers.append([row for each in self.maps() for row in printed_rows(Printed(*each), is_json)])

    def profile(self, prints: list[Printed]) -> Output:
        """The last print of each interval counts."""
        intervals: dict[str, dict[int, Store]] = {}
        for each in prints:
            intervals.setdefault(each.name, {})[each.store.intervals] = each.store
        output: Output = []
        for name, parts in intervals.items():
            total = merged(list(parts.values()))
            output += rows(name, total, list(total.values), lambda *column: {"": aggregations.weight(*column)})
        for row in output:
            assert isinstance(row, Row)
            weights = [(name, INT64.wrap(weight)) for name, weight in row.figures.items() if isinstance(weight, int)]
            row.figures.clear()
            row.figures.update(weights if self.setting.format == "pprof" else {"": weights[0][1]})
        return output

    def run(self) -> Transcript:
        for history in self.batch.histories:
            self.frame.run(history.begin)
        for events, requests in [([], ()), *self.batch.steps()]:
            for event in events:
                self.fire(event)
            if self.setting.has_every:
                self.tick()
            for request in requests:
                self.answer(request)
        for history in self.batch.histories:
            self.frame.run(history.end)
        self.output += [Printed(*each) for each in self.maps()]

        printed: Output = []
        profiles = []
        for each in self.output:
            if isinstance(each, str):
                printed.append(each)
            elif self.setting.is_profile and has_stack(each.store.key_type) and each.store.value_type != STR:
                profiles.append(each)
            else:
                printed += printed_rows(each, self.setting.format == "json")
        return Transcript(printed, self.answers, self.profile(profiles))
