"""What a program prints according to the manual. This shares nothing with the compiler."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import aggregations
from datatypes import Bool, Int, Product, Str, Type, common_type, quotient
from syntax import (Aggregate, Assign, Binary, Block, Build, Call, Cast, Choice, Do, Expr, Field, If, Jump, Literal,
                    Loop, Measure, Place, Program, Statement, Step, Unary, nodes)

Value = int | str | tuple["Value", ...]

OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "/": lambda a, b: quotient(a, b) if b else 1,
    "%": lambda a, b: a - b * quotient(a, b) if b else 1,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, "<<": operator.lshift, ">>": operator.rshift,
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}


def zero(kind: Type) -> Value:
    if isinstance(kind, Product):
        return tuple(map(zero, kind.fields))
    return "" if isinstance(kind, Str) else 0


def show(value: Value, kind: Type) -> str:
    if isinstance(kind, Product):
        assert isinstance(value, tuple)
        parts = list(map(show, value, kind.fields))
        if kind.names:
            return "{ " + ", ".join(f".{name} = {part}" for name, part in zip(kind.names, parts)) + " }"
        return f"({', '.join(parts)})"
    return ("true" if value else "false") if isinstance(kind, Bool) else str(value)


def apply(op: str, a: int, b: int, kind: Int) -> int:
    return OPERATORS[op](kind.wrap(a), b if op in ("<<", ">>") else kind.wrap(b))


@dataclass
class Store:
    """A map. A variable, like a map without keys, has the one key None."""

    value_type: Type | None = None
    key_type: Type | None = None
    measures: list[Measure] = field(default_factory=list)
    # Of an aggregation, a value is all that its key was given: for each update, a sample for each measure.
    values: dict[Value | None, Value] = field(default_factory=dict)
    intervals: int = 0  # how often it has been cleared or zeroed

    def put(self, place: Place, key: Value | None, value: Value) -> None:
        self.value_type, self.key_type = place.type, place.key.type if place.key else None
        self.values[key] = place.type.wrap(value) if isinstance(place.type, Int) and isinstance(value, int) else value

    def updates(self, key: Value | None) -> tuple[Value, ...]:
        updates = self.values.get(key, ())
        assert isinstance(updates, tuple)
        return updates

    def samples(self, key: Value | None, column: int = 0) -> list[int]:
        return [update[column] for update in self.updates(key)]  # type: ignore

    def get(self, key: Value | None, kind: Type) -> Value:
        if self.measures:
            return aggregations.value(self.measures[0], self.samples(key))
        return self.values.get(key, zero(kind))

    def copy(self) -> Store:
        return replace(self, values=dict(self.values))

    def clear(self) -> None:
        self.values = {}
        self.intervals += 1

    def zero(self) -> None:
        if self.value_type:
            self.values = dict.fromkeys(self.values, () if self.measures else zero(self.value_type))
        self.intervals += 1

    def lines(self, name: str) -> list[str]:
        return [f"{name}{self.key_text(key)}: {self.value_text(key)}" for key in self.values]

    def key_text(self, key: Value | None) -> str:
        if key is None or self.key_type is None:
            return ""
        text = show(key, self.key_type)
        return f"[{text[1:-1]}]" if isinstance(self.key_type, Product) and not self.key_type.names else f"[{text}]"

    def value_text(self, key: Value | None) -> str:
        assert self.value_type
        if not self.measures or self.measures[0].function != "stats":
            return show(self.get(key, self.value_type), self.value_type)
        figures = aggregations.figures(self.measures[0], self.samples(key))
        return "{ " + ", ".join(f".{name} = {figure}" for name, figure in figures.items()) + " }"


@dataclass
class Printed:
    """A map as it was when it was printed."""

    name: str
    store: Store
    top: int = 0


class Leave(Exception):
    """A break, continue or return on its way out."""


def blank_stores(code: object) -> dict[str, Store]:
    """What print() shows of each map without keys or buckets while it is empty."""
    blanks = {}
    for node in nodes(code):
        match node:
            case Aggregate(target=Place(key=None) as target):
                if not {each.function for each in node.measures} & {*aggregations.HISTOGRAMS, "quantiles", "tseries"}:
                    blanks[target.name] = Store(target.type, None, node.measures, {None: ()})
            case Assign(target=Place(key=None) as target) | Step(target=Place(key=None) as target):
                blanks[target.name] = Store(target.type, None, [], {None: zero(target.type)})
    return blanks


class Frame:
    """The probe, or one use of a macro. Generated names are unique, so blocks need no scopes."""

    def __init__(self, program: Program, output: list[str | Printed]) -> None:
        self.program = program
        self.output = output
        self.stores: dict[str, Store] = {}
        self.arguments: dict[str, tuple[Frame, Expr]] = {}
        self.blanks: dict[str, Store] = {}

    def as_printed(self, place: Place) -> Store:
        store = self.store(place)
        return (store if store.values else self.blanks.get(place.name, store)).copy()

    def store(self, place: Expr) -> Store:
        assert isinstance(place, Place)
        return self.stores.get(place.name) or self.stores.setdefault(place.name, Store())

    def key(self, place: Place) -> Value | None:
        return self.value(place.key) if place.key else None

    def integer(self, node: Expr) -> int:
        value = self.value(node)
        assert isinstance(value, int)
        return int(value)

    def value(self, node: Expr) -> Value:
        match node:
            case Literal():
                return node.value
            case Place() if node.name in self.arguments:
                caller, argument = self.arguments[node.name]
                return caller.value(argument)
            case Place():
                return self.store(node).get(self.key(node), node.type)
            case Cast(type=Int() as kind):
                return kind.wrap(self.integer(node.operand))
            case Cast():
                return self.integer(node.operand) != 0
            case Unary(type=Int() as kind):
                return kind.wrap(-self.integer(node.operand) - (node.op == "~"))
            case Unary():
                return not self.integer(node.operand)
            case Binary():
                return self.binary(node)
            case Choice():
                return self.value(node.then if self.integer(node.test) else node.otherwise)
            case Build():
                return tuple(map(self.value, node.elements))
            case Field():
                whole = self.value(node.whole)
                assert isinstance(whole, tuple)
                return whole[node.index]
            case Step():
                store, key = self.store(node.target), self.key(node.target)
                before = store.values.get(key, 0)
                assert isinstance(before, int)
                store.put(node.target, key, before + (1 if node.op == "++" else -1))
                return store.values[key] if node.is_prefix else before
            case Call():
                return self.call(node)
            case Block():
                self.run(node.statements)
                return self.value(node.value)
        raise TypeError(node)

    def binary(self, node: Binary) -> int:
        if node.op == "&&":
            return bool(self.integer(node.left) and self.integer(node.right))
        if node.op == "||":
            return bool(self.integer(node.left) or self.integer(node.right))
        if not (isinstance(node.left.type, Int) and isinstance(node.right.type, Int)):
            return (self.value(node.left) == self.value(node.right)) == (node.op == "==")
        kind = node.type if isinstance(node.type, Int) else common_type(node.left.type, node.right.type)
        return kind.wrap(apply(node.op, self.integer(node.left), self.integer(node.right), kind))

    def call(self, node: Call) -> Value:
        match node.name, node.arguments:
            case "print", [Place(key=None) as place, *top] if place.name.startswith("@"):
                self.output.append(Printed(place.name, self.as_printed(place), *map(self.integer, top)))
            case "print", [argument]:
                text = show(self.value(argument), argument.type)
                self.output.append(text)
            case "printf", [_, *arguments]:
                text = " ".join(f"<{self.value(argument)}>" for argument in arguments)
                self.output.append(text)
            case "clear", [place]:
                self.store(place).clear()
            case "zero", [place]:
                self.store(place).zero()
            case "len", [place]:
                return len(self.store(place).values)
            case "has_key", [place, key]:
                return self.value(key) in self.store(place).values
            case "delete", [place, key]:
                return self.store(place).values.pop(self.value(key), None) is not None
            case "strlen", [string]:
                return len(str(self.value(string)))
            case "strcontains", [haystack, needle]:
                return str(self.value(haystack)).find(str(self.value(needle))) >= 0
            case _:
                return self.expand(node)
        return 0

    def expand(self, node: Call) -> Value:
        macro = next(macro for macro in self.program.macros if macro.name == node.name)
        inner = Frame(self.program, self.output)
        for parameter, argument in zip(macro.parameters, node.arguments):
            if parameter.name[0] in "$@":
                inner.stores[parameter.name] = self.store(argument)
            else:
                inner.arguments[parameter.name] = self, argument
        return inner.value(macro.body)

    def run(self, statements: list[Statement]) -> None:
        for node in statements:
            match node:
                case Assign():
                    value = self.value(node.value)
                    if node.op:
                        assert isinstance(node.target.type, Int) and isinstance(value, int)
                        value = apply(node.op, self.integer(node.target), value, node.target.type)
                    self.store(node.target).put(node.target, self.key(node.target), value)
                case Aggregate():
                    self.aggregate(node)
                case Do():
                    self.value(node.expression)
                case If():
                    self.run(node.body if self.integer(node.test) else node.otherwise)
                case Loop():
                    self.loop(node)
                case Jump():
                    raise Leave(node.keyword)

    def aggregate(self, node: Aggregate) -> None:
        store, key = self.store(node.target), self.key(node.target)
        update = tuple(self.integer(each.value) if each.value else 1 for each in node.measures)
        store.measures = node.measures
        store.put(node.target, key, (*store.updates(key), update))

    def loop(self, node: Loop) -> None:
        rounds: list[Value]
        if node.stop is None:
            store = self.store(node.start)
            rounds = [(key, store.get(key, node.start.type)) for key in store.values if key is not None]
        else:
            rounds = list(range(self.integer(node.start), self.integer(node.stop)))
        for each in rounds:
            self.stores[node.variable] = Store(values={None: each})
            try:
                self.run(node.body)
            except Leave as leave:
                if leave.args[0] == "return":
                    raise
                if leave.args[0] == "break":
                    break


def evaluate(programs: list[Program]) -> list[str]:
    """The lines that the programs print as one script, the maps at exit included."""
    output: list[str | Printed] = []
    maps: dict[str, Store] = {}
    for program in programs:
        frame = Frame(program, output)
        frame.blanks = blank_stores(program.body)
        try:
            frame.run(program.body)
        except Leave:
            pass
        maps |= {name: store for name, store in frame.stores.items() if name.startswith("@")}
    output += [Printed(name, maps[name]) for name in sorted(maps)]
    return [line for each in output for line in ([each] if isinstance(each, str) else each.store.lines(each.name))]
