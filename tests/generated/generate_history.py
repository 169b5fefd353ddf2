"""A history for each seed: a map or two, operations on them, and events that ask for those operations.

An event brings a key ($key), a number ($number), a text ($text) and a stack, none of which the compiler can see.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache

from aggregations import HISTOGRAMS, NUMBERS
from datatypes import BOOL, INT64, INTS, STACK, STR, UINT64, Int, Product, Type, has_stack
from expressions import COMPARISONS, Expressions, Storage, arithmetic, number
from settings import BURSTS, SETS, setting_of
from syntax import (Aggregate, Assign, Binary, Block, Build, Call, Cast, Choice, Declaration, Do, Event, Expr, Field,
                    History, If, Literal, Loop, Measure, Operation, Place, Statement, Step)

KEY, NUMBER, TEXT = Place(UINT64, "$key"), Place(INT64, "$number"), Place(STR, "$text")
# The limits are such that a stack has either all of an event's path, or none of it.
STACKS = {"ustack": True, "ustack(40)": True, "dw_ustack": True, "ustack(1)": False}
# Lengths around the size at which a key moves to a map's second table, and long texts that differ at their ends.
TEXTS = ["", "s", *("s" + "x" * length + end for length in (6, 61, 62, 63, 200, 1000) for end in "yz")]
FUNCTIONS = [*NUMBERS, "count", "sum", "stats", "hist", "hist", "lhist", "quantiles", "quantiles", "tseries"]
LINEAR_RANGES = [(0, 10, 1), (0, 100, 7), (-20, 20, 4), (5, 1005, 1), (0, 300, 2), (0, 1 << 20, 1 << 14)]
FIRST_CODE = 1000  # a code is a file descriptor to the kernel, and must not be an open one
MOST_OPERATIONS = 16


@dataclass
class Map:
    name: str
    type: Type
    key: Expr | None
    measures: list[Measure] = field(default_factory=list)  # each has any expression of its samples' type
    writes: tuple[str, ...] = ()  # of a map of plain values: "=", "+=", "++" and "--"

    def whole(self) -> Place:
        return Place(self.type, self.name)

    def entry(self) -> Place:
        return Place(self.type, self.name, self.key)

    @property
    def has_stack(self) -> bool:
        return has_stack(self.key.type if self.key else None)

    @property
    def is_readable(self) -> bool:
        return all(each.function in NUMBERS and not each.name for each in self.measures)


def do(name: str, *arguments: Expr) -> Do:
    return Do(Call(BOOL, name, list(arguments)))


def report(value: Expr) -> Do:
    is_text = value.type == STR
    return do("printf", Literal(STR, "", '"<%s>\\n"' if is_text else '"<%lld>\\n"'),
              value if is_text else Cast(INT64, value))


class HistoryGenerator(Expressions):
    """Makes one set of maps, from the seed of its first history."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.seed = seed
        self.setting = setting_of(seed)
        self.scope = [Storage(each.name, each.type) for each in (KEY, NUMBER)]
        self.names = 0
        self.choose_keys()

    def choose_keys(self) -> None:
        """A few for each history, so that its events meet in them."""
        self.keys = [0, 1, *(self.any_number() % (1 << 64) for _ in range(2))]
        self.texts = self.random.sample(TEXTS, 3)
        self.paths = ["".join(self.random.choices("lr", k=self.random.choice([0, 1, 2, 5, 20]))) for _ in range(3)]

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.seed}_{self.names}"

    def any_number(self) -> int:
        if self.chance(40):
            return self.random.randint(-3, 20)
        bits = self.random.choice([self.random.randrange(12), self.random.randrange(64), 63])
        magnitude = (1 << bits) + self.random.choice([-1, 0, self.random.getrandbits(bits)])
        return INT64.wrap(-magnitude if self.chance(25) else magnitude)

    def any_key(self) -> Expr | None:
        integer = self.random.choice([KEY, Cast(self.random.choice(INTS), KEY), arithmetic("%", KEY, number(3))])
        stack = Place(STACK, self.random.choice(list(STACKS)))
        if self.chance(65 if self.setting.is_profile else 15):
            parts = self.random.choice([[stack], [stack], [integer, stack], [stack, TEXT]])
        else:
            parts = self.random.choice([[], [], [], [integer], [integer], [TEXT], [TEXT], [TEXT, integer]])
        if len(parts) < 2:
            return parts[0] if parts else None
        return Build(Product(tuple(each.type for each in parts), ("p", "q") if self.chance(25) else ()), list(parts))

    def any_measure(self, name: str = "") -> Measure:
        function = self.random.choice(FUNCTIONS)
        parameters: tuple[int | str, ...] = ()
        if function == "hist" and self.chance(60):
            parameters = (self.random.randint(0, 5),)
        elif function == "lhist":
            parameters = self.random.choice(LINEAR_RANGES)
        elif function == "tseries":
            how = self.random.choice([(), ('"avg"',), ('"max"',), ('"min"',), ('"sum"',)])
            parameters = ("10000d", self.random.choice([1, 5]), *how)
        # A mean is taken of a total that has 64 bits.
        is_mean = function in ("avg", "stats") or '"avg"' in parameters
        sample = self.random.choice([each for each in INTS + [INT64, UINT64] * 4 if each.bits < 64 or not is_mean])
        kind = Int(64, function in HISTOGRAMS or sample.signed and function != "count")
        return Measure(kind, function, None if function == "count" else Expr(sample), parameters, name)

    def new_map(self) -> Map:
        key = self.any_key()
        made = Map(self.name("@h"), INT64, key)
        roll = self.random.randrange(100)
        if roll < 75:
            made.measures = [self.any_measure()] if roll < 63 else [self.any_measure(name) for name in ("one", "two")]
            made.type = made.measures[0].type
        elif roll < 90:
            made.writes = self.random.choice([("++",), ("+=",), ("++", "+="), ("++", "--"),
                                              ("+=", "=")])
        else:
            made.type, made.writes = self.random.choice([*INTS, STR, STR]), ("=",)
        return made

    def comparison(self) -> Expr:
        operand = self.random.choice([NUMBER, NUMBER, KEY, arithmetic("%", NUMBER, number(7))])
        return Binary(BOOL, self.random.choice(COMPARISONS), operand, number(self.random.randint(0, 20)))

    def chain(self) -> Expr:
        """Many conditions, in one of the forms that can multiply the verifier's paths."""
        length = self.random.choice([3, 3, 6, 6, 12, 24])
        form = self.random.randrange(3)
        result: Expr = NUMBER
        if form == 0:
            for bound in sorted(self.random.sample(range(-3, 30), length), reverse=True):
                test = Binary(BOOL, self.random.choice(["<", "=="]), NUMBER, number(bound))
                result = Choice(INT64, test, Cast(INT64, number(self.any_number())), result, True)
            return result
        if form == 1:
            result = self.comparison()
            for _ in range(length):
                result = Binary(BOOL, self.random.choice(["&&", "||"]), result, self.comparison())
            return Choice(INT64, result, NUMBER, Cast(INT64, KEY), True)
        total = Place(INT64, self.name("$v"))
        steps = [If(self.comparison(), [Assign(total, number(self.random.randint(1, 99)), "+")], [])
                 for _ in range(length)]
        return Block(INT64, [Assign(total, Cast(INT64, number(0)), defines=total.name), *steps], total)

    def sample(self, kind: Type) -> Expr:
        if kind == STR:
            return TEXT
        roll = self.random.randrange(100)
        value: Expr = NUMBER
        if roll < 35:
            op = self.random.choice("/%")
            divisor = number(self.random.choice([10, 100, 255, 1000])) if self.chance(50) else self.right_operand(op, 0)
            value = arithmetic(op, Cast(self.random.choice([INT64, UINT64, *INTS]), NUMBER), divisor)
        elif roll < 45:
            value = self.chain()
        elif roll < 55:
            value = self.typed_integer(2)
        return Cast(kind, value)

    def update(self, target: Map, write: str = "") -> Statement:
        if target.measures:
            return Aggregate(target.entry(), [replace(each, value=self.sample(each.value.type)) if each.value else each
                                              for each in target.measures])
        write = write or self.random.choice(target.writes)
        if write in ("++", "--"):
            return Do(Step(target.type, write, target.entry(), False))
        return Assign(target.entry(), self.sample(target.type), write[:-1])

    def show(self, target: Map) -> Do:
        # The order of equal rows with stacks is not defined, and so neither are the greatest few.
        has_top = target.key and not target.has_stack and self.chance(20)
        return do("print", target.whole(), *([number(2)] if has_top else []))

    def print_and(self, emptying: str, show: Do) -> list[Statement]:
        """A running probe's print shows a fixed moment only with its clear, so the shrinker takes both or neither."""
        assert isinstance(show.expression, Call)
        pair = self.name("pair")
        return [replace(each, defines=pair) for each in (show, do(emptying, show.expression.arguments[0]))]

    def map_loop(self, target: Map) -> list[Statement]:
        """The order of keys is not defined, so the loop adds up, or deletes some of the keys."""
        assert target.key
        entry = Place(Product((target.key.type, target.type)), self.name("$kv"))
        key, value = Field(target.key.type, entry, 0), Field(target.type, entry, 1)
        term = Cast(INT64, Call(INT64, "strlen", [value]) if target.type == STR else value)
        if self.chance(30):
            delete_if_odd = If(arithmetic("&", term, number(1)), [do("delete", target.whole(), key)], [])
            return [Loop("for", entry.name, target.whole(), None, [delete_if_odd])]
        if isinstance(key.type, Int):
            term = Cast(INT64, arithmetic("^", term, key))
        total = Place(INT64, self.name("$v"))
        return [Assign(total, Cast(INT64, number(0)), defines=total.name),
                Loop("for", entry.name, target.whole(), None, [Assign(total, arithmetic("+", term, number(1)), "+")]),
                report(total)]

    def action(self, target: Map, is_live: bool) -> list[Statement]:
        """Outside an event there is no stack to make a key of."""
        choices = ["clear", "zero", "print and clear", "print and clear", "print and zero"]
        has_key = is_live or not target.has_stack
        if not is_live:
            choices += ["print", "print"]
        if has_key:
            choices += ["update", "updates", *["read"] * target.is_readable]
        if target.key:
            choices += ["len", *["loop", "loop"] * target.is_readable, *["delete", "delete", "has_key"] * has_key]
        choice = self.random.choice(choices)
        match choice.split():
            case ["print"]:
                return [self.show(target)]
            case ["print", "and", emptying]:
                return self.print_and(emptying, self.show(target))
            case ["clear" | "zero"]:
                return [do(choice, target.whole())]
            case ["update"]:
                return [self.update(target)]
            case ["updates"]:
                stop = Cast(INT64, arithmetic("&", NUMBER, number(3)))
                return [Loop("for", self.name("$i"), Cast(INT64, number(0)), stop, [self.update(target)])]
            case ["read"]:
                return [report(target.entry())]
            case ["len"]:
                return [report(Call(INT64, "len", [target.whole()]))]
            case ["loop"]:
                return self.map_loop(target)
        assert target.key
        return [report(Call(BOOL, choice, [target.whole(), target.key]))]

    def event(self, code: int, cpu: int) -> Event:
        choose = self.random.choice
        return Event(code, cpu, choose(self.keys), self.any_number(), choose(self.paths), choose(self.texts))

    def burst(self, updates: list[int], others: list[int], last: list[int]) -> list[Event]:
        codes = [self.random.choice(others if others and self.chance(35) else updates)
                 for _ in range(self.random.randint(1, 8))] + last
        # A move to another CPU is slow on a busy machine, so the sets take turns and each makes one at most.
        move = self.random.randint(0, len(codes))
        return [self.event(code, (self.seed + (index >= move)) % 2) for index, code in enumerate(codes)]

    def closing(self, target: Map) -> list[Statement]:
        """Prints a map for the last time, and empties it for the next round unless a reset will."""
        if target.measures and self.setting.has_control:
            return [do("print", target.whole())]
        return self.print_and("clear", do("print", target.whole()))

    def once(self, maps: list[Map]) -> list[Statement]:
        """The statements of a begin or an end, which act in the order written."""
        if not self.chance(20):
            return []
        values, name = self.event(0, 0), self.name("values")
        literals = (Cast(UINT64, number(values.key)), Cast(INT64, number(values.number)),
                    Literal(STR, values.text, f'"{values.text}"'))
        body: list[Statement] = [Assign(*pair, defines=name) for pair in zip((KEY, NUMBER, TEXT), literals)]
        for _ in range(self.random.randint(1, 4)):
            body += self.action(self.random.choice(maps), is_live=False)
        return body

    def histories(self) -> list[History]:
        """One for each round."""
        maps = [self.new_map() for _ in range(1 + self.chance(10))]
        operations: list[Operation] = []

        def add(body: list[Statement]) -> int:
            code = FIRST_CODE + self.setting.set_of(self.seed) * MOST_OPERATIONS + len(operations)
            operations.append(Operation(code, body))
            return code

        updates = [add([self.update(each, write)]) for each in maps for write in each.writes or [""]]
        others = [add([statement for _ in range(1 + self.chance(20))
                       for statement in self.action(self.random.choice(maps), is_live=True)])
                  for _ in range(self.random.randint(0, 3))]
        # A print without a clear shows the map as sonde finds it, so it comes last in a burst.
        prints = [add([self.show(maps[0])])] if self.chance(40) else []
        rounds = self.setting.rounds
        closings = [add([statement for each in maps for statement in self.closing(each)])] if rounds > 1 else []
        self.random.shuffle(operations)
        kinds = ["hash", "hash", "percpuhash", "lruhash", "percpulruhash"]
        declarations = [Declaration(each.name, kind, 1000 if "lru" in kind else self.random.choice([200, 200, 100_000]))
                        for each in maps if each.key and self.chance(35) for kind in [self.random.choice(kinds)]]

        histories = []
        for turn in range(rounds):
            self.choose_keys()
            is_last = turn == rounds - 1
            lasts = [prints * self.chance(60) for _ in range(BURSTS - 1)] + [[] if is_last else closings]
            histories.append(History([], list(operations), self.seed + turn * SETS, declarations,
                                     begin=self.once(maps) if turn == 0 else [],
                                     bursts=[self.burst(updates, others, last) for last in lasts],
                                     end=self.once(maps) if is_last else []))
        return histories


@lru_cache(maxsize=16 * SETS)
def histories_from(first_seed: int) -> list[History]:
    return HistoryGenerator(first_seed).histories()


def generate_history(seed: int) -> History:
    turn = setting_of(seed).round_of(seed)
    return histories_from(seed - turn * SETS)[turn]
