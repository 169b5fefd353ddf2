"""What each aggregation makes of its samples, according to the manual."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from datatypes import INT64, Int, quotient
from syntax import Measure

QUANTILES = {"p50": 500, "p90": 900, "p99": 990, "p99.9": 999}
HISTOGRAMS = "hist", "lhist"
# The aggregations that are one number, which a probe can read.
NUMBERS: dict[str, Callable[[list[int]], int]] = {
    "count": len, "sum": sum, "min": min, "max": max, "avg": lambda samples: quotient(sum(samples), len(samples)),
    "stddev": lambda xs: math.isqrt(len(xs) * sum(x * x for x in xs) - sum(xs) ** 2) // len(xs),
}


@dataclass(eq=False)
class Near:
    """Equal to whatever is within the precision of a quantile."""

    exact: int

    def __eq__(self, other: object) -> bool:
        return isinstance(other, int) and abs(other - self.exact) * 1000 <= abs(self.exact) * 8

    def __repr__(self) -> str:
        return f"about {self.exact}"


Figures = dict[str, int | str | Near]


def wrapped(measure: Measure, number: int) -> int:
    assert isinstance(measure.type, Int)
    return measure.type.wrap(number)


def value(measure: Measure, samples: list[int]) -> int:
    """The number by which a row is sorted. Only a row that zero() has left has no samples."""
    if not samples:
        return 0
    if measure.function in (*HISTOGRAMS, "quantiles"):
        return len(samples)
    function = measure.function.replace("stats", "avg")
    if function == "tseries":  # generated ones have a single, very long interval
        if len(measure.parameters) < 3:
            return samples[-1]
        function = str(measure.parameters[2]).strip('"')
    return wrapped(measure, NUMBERS[function](samples))


def weight(measure: Measure, samples: list[int]) -> int:
    return sum(samples) if measure.function == "stats" else value(measure, samples)


def bucket_name(least: int | None, greatest: int | None) -> str:
    return f"[{least}, {greatest}]"


def bucket(function: str, parameters: list[int], sample: int) -> str:
    if function == "hist":
        if sample < 0:
            return bucket_name(None, -1)
        start, width = 0, 1 << max(sample.bit_length() - 1 - sum(parameters), 0)
    else:
        start, stop, width = parameters
        top = stop - (stop - start) % width
        if not start <= sample < top:
            return bucket_name(None, start - 1) if sample < start else bucket_name(top, None)
    least = sample - (sample - start) % width
    return bucket_name(least, least + width - 1)


def figures(measure: Measure, samples: list[int]) -> Figures:
    """What text and JSON show. Empty buckets are left out."""
    count = len(samples)
    if measure.function in HISTOGRAMS:
        parameters = list(map(int, measure.parameters))
        return {"count": count, **Counter(bucket(measure.function, parameters, INT64.wrap(x)) for x in samples)}
    if measure.function == "stats":
        return {"count": count, "average": value(measure, samples), "total": wrapped(measure, sum(samples))}
    if measure.function == "quantiles":
        ranked = sorted(samples) or [0]
        middle = {name: Near(ranked[-(-count * per_mille // 1000) - 1]) for name, per_mille in QUANTILES.items()}
        return {"count": count, "min": ranked[0], **middle, "max": ranked[-1]}
    return {"last" if measure.function == "tseries" else "": value(measure, samples)}


def metrics(measure: Measure, samples: list[int]) -> Figures:
    """What a scrape shows."""
    function, total = measure.function, wrapped(measure, sum(samples))
    if function == "hist":
        measure = Measure(measure.type, function, None, (min(sum(map(int, measure.parameters)), 2),))
    if function in HISTOGRAMS:
        return {"type": "histogram", "total": total, **figures(measure, samples)}
    if function in ("stats", "quantiles"):
        quantiles = {name: each for name, each in figures(measure, samples).items() if name in QUANTILES and samples}
        return {"type": "summary", "count": len(samples), "total": total, **quantiles}
    is_counter = function == "count" or function == "sum" and measure.type != INT64
    return {"type": "counter" if is_counter else "gauge", "": value(measure, samples)}
