"""Reads each of sonde's output formats back into the same rows."""

from __future__ import annotations

import gzip
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from aggregations import Figures, bucket_name
from datatypes import INT64

FRAMES = "left", "right"
# Numbers, generated texts and the frames of an event's path. Offsets and other frames depend on the machine.
KEY_WORD = re.compile(r"(?<![\w+.])(?:-?\d+|s[x-z]*|left|right)\b")
UNITS = {unit: 1024 ** power for power, unit in enumerate(["", *"KMGTPE"])}
QUANTILE_LABELS = {"0.5": "p50", "0.9": "p90", "0.99": "p99", "0.999": "p99.9"}


class Row(NamedTuple):
    map: str
    key: str
    figures: Figures  # in a table, their names begin with the column's


Output = list[Row | str]  # a string is a line of anything else


def key_of(text: str, is_root_first: bool = False) -> str:
    """The words of a key, and then its frames from the innermost."""
    words = KEY_WORD.findall(text)
    frames = [word for word in words if word in FRAMES]
    return " ".join([word for word in words if word not in FRAMES] + (frames[::-1] if is_root_first else frames))


def in_column(column: str, figures: Figures) -> Figures:
    return {".".join(filter(None, (column, name))): figure for name, figure in figures.items()}


def plain(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?\d+", text) else text


def record_figures(text: str) -> Figures:
    """Of a number, a text, or a record such as { .one = 1, .two = { .count = 2 } }."""
    if not text.startswith("{"):
        return {"": plain(text)}
    figures: Figures = {}
    for column, inner, number in re.findall(r"\.([\w.]+) = (?:(\{.*?\})|(-?\d+))", text[1:]):
        figures |= in_column(column, record_figures(inner or number))
    return figures


def chart_figures(lines: str) -> Figures:
    if "hh:mm:ss" in lines:
        return {"last": int(re.findall(r"\*[ .|]* (-?\d+)$", lines, re.M)[-1])}
    figures: Figures = {}
    for label, count in re.findall(r"^[\[(](.*?)[\])] *(\d+) \|[@ ]{52}\|$", lines, re.M):
        bounds = [None if bound == "..." else int(bound.rstrip("KMGTPE")) * UNITS[bound.lstrip("-0123456789")]
                  for bound in label.split(", ")]
        greatest = bounds[0] if len(bounds) == 1 else None if bounds[1] is None else bounds[1] - 1
        if int(count):
            figures[bucket_name(bounds[0], greatest)] = int(count)
    return figures


TEXT_ITEM = re.compile(r"""
      (?P<map>@\w+) (?:\[(?P<key>[^\]]*)\])? (?:\.(?P<column>\w+))? :
      (?: [ ](?P<value>.*)\n | \n(?P<block>(?:.+\n)*)\n )
    | (?P<line>.*)\n""", re.X)


def table_rows(name: str, lines: list[str]) -> Iterator[Row]:
    headings = [each for each in lines[0].split() if each.startswith(("one", "two"))]
    for line in lines[1:]:
        cells = line.split()
        yield Row(name, key_of(" ".join(cells[:-len(headings)])), dict(zip(headings, map(int, cells[-len(headings):]))))


def read_text(text: str) -> Output:
    output: Output = []
    for item in TEXT_ITEM.finditer(text):
        name, key, block = item["map"], key_of(item["key"] or ""), item["block"]
        if not name:
            output += filter(None, [item["line"]])
        elif block is None:
            output.append(Row(name, key, record_figures(item["value"])))
        elif item["column"]:
            row = next(row for row in reversed(output) if row[:2] == (name, key))
            assert isinstance(row, Row)
            row.figures.update(in_column(item["column"], chart_figures(block)))
        elif re.match(r".*\bone\b", block):
            output += table_rows(name, block.splitlines())
        else:
            output.append(Row(name, key, chart_figures(block)))
    return output


def exact_in_a_double(text: str) -> int:
    if int(float(text)) != int(text):
        raise ValueError(f"a double cannot hold the JSON number {text}")
    return int(text)


def json_figures(value: Any) -> Figures:
    figures: Figures = {}
    if isinstance(value, dict):
        for name, inner in value.items():
            figures |= in_column(name, json_figures(inner))
    elif not isinstance(value, list):
        figures[""] = plain(str(value))
    elif value and "value" in value[-1]:
        figures["last"] = int(value[-1]["value"])
    else:
        figures |= {bucket_name(each.get("min"), each.get("max")): each["count"] for each in value if each["count"]}
    return figures


def read_json(text: str, keyed_maps: set[str]) -> Output:
    output: Output = []
    for line in filter(None, text.splitlines()):
        record = json.loads(line, parse_int=exact_in_a_double) if line.startswith("{") else {"type": "none"}
        if record["type"] == "printf":
            output.append(record["data"].rstrip("\n"))
        elif record["type"] in ("map", "stats", "hist", "tseries", "quantiles", "table"):
            (name, value), = record["data"].items()
            rows = value.items() if name in keyed_maps else [("", value)]
            output += [Row(name, key_of(key), json_figures(inner)) for key, inner in rows]
        else:
            output.append(line)
    return output


def read_folded(data: bytes) -> Output:
    lines = [re.split(r";(.*) ", line) for line in data.decode().splitlines()]
    return [Row(name, key_of(stack, is_root_first=True), {"": int(weight)}) for name, stack, weight in lines]


def varints(data: Iterator[int]) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7f) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def message(data: bytes) -> dict[int, list[Any]]:
    """The fields of a protocol buffer, by number. A profile has only varints and runs of bytes."""
    fields: dict[int, list[Any]] = {}
    stream = iter(data)
    numbers = varints(stream)
    for tag in numbers:
        number = next(numbers)
        fields.setdefault(tag >> 3, []).append(bytes(next(stream) for _ in range(number)) if tag & 7 else number)
    return fields


def read_pprof(data: bytes) -> Output:
    """The numbers are those of the fields in pprof's profile.proto."""
    profile = message(gzip.decompress(data))
    strings = [each.decode() for each in profile[6]]
    measures = [strings[message(each)[1][0]] for each in profile[1]]
    functions = {each[1][0]: strings[each[2][0]] for each in map(message, profile.get(5, []))}
    locations = {each[1][0]: functions[message(each[4][0])[1][0]] for each in map(message, profile.get(4, []))}
    output: Output = []
    for sample in map(message, profile.get(2, [])):
        name, *stack = reversed([locations[each] for each in varints(iter(sample[1][0]))])
        weights = zip(measures, map(INT64.wrap, varints(iter(sample[2][0]))), strict=True)
        figures: Figures = {measure.removeprefix(name).lstrip("."): weight for measure, weight in weights
                            if weight or measure.partition(".")[0] == name}
        output.append(Row(name, key_of(";".join(stack), is_root_first=True), figures))
    return output


def family_rows(name: str, kind: str, lines: list[str]) -> dict[str, Figures]:
    rows: dict[str, Figures] = {}
    least, below = None, 0  # of a histogram's next bucket
    for line in lines:
        series, _, text = line.rpartition(" ")
        series, _, labels = series.removeprefix(name).partition("{")
        labels, *last = re.split(r'\b(le|quantile)="(.*)"\}$', labels)
        value = int(text)
        if series == "_bucket" and value == below and last[1] != "+Inf":  # most lines, so they are kept cheap
            least = int(last[1]) + 1
            continue
        figures = rows.setdefault(key_of(labels.replace("\\n", "\n")), {"type": kind})
        if series == "_bucket":
            greatest = None if last[1] == "+Inf" else int(last[1])
            if value != below:
                figures[bucket_name(least, greatest)] = value - below
            least, below = (None, 0) if greatest is None else (greatest + 1, value)
        else:
            figure = QUANTILE_LABELS[last[1]] if last else {"": "", "_sum": "total", "_count": "count"}[series]
            if figure in figures:
                raise ValueError(f"a series is repeated: {line}")
            figures[figure] = value
    return rows


def read_metrics(text: str) -> Output:
    rows: dict[tuple[str, str], Figures] = {}
    for family in text.split("# HELP ")[1:]:
        help_line, type_line, *lines = family.splitlines()
        name, source = help_line.split()[:2]
        if source.startswith("@"):
            source, _, column = source.partition(".")
            for key, figures in family_rows(name, type_line.split()[-1], lines).items():
                rows.setdefault((source, key), {}).update(in_column(column, figures))
    return [Row(*place, figures) for place, figures in rows.items()]
