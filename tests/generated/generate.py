"""A well-typed program for each seed.

Every variable and map has its type chosen first. One assignment, early or late, has exactly that type, and
the others have types that widen to it. So the compiler has inference to do, and the evaluator has none.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from datatypes import BOOL, INT64, INTS, STR, UINT64, Int, Product, Type, common_type
from expressions import ARITHMETIC, Expressions, Storage, arithmetic, int_type, number
from syntax import (Aggregate, Assign, Block, Build, Call, Cast, Do, Expr, If, Jump, Literal, Loop, Macro, Measure,
                    Place, Program, Statement, Step)

DEPTH = 2  # of expressions, and of blocks
CONVERSIONS: dict[Type, str] = {STR: "<%s>", UINT64: "<%llu>"}


class Generator(Expressions):
    def __init__(self, seed: int, is_live: bool) -> None:
        super().__init__(seed)
        self.seed = seed
        self.is_live = is_live
        self.names = 0
        self.macros: list[tuple[Macro, list[Storage]]] = []
        self.jumps: list[str] = []

    def name(self, prefix: str) -> str:
        """Maps and macros have the seed in their names, so that programs can share a script."""
        self.names += 1
        return f"{prefix}{self.seed}_{self.names}" if prefix in ("@m", "macro") else f"{prefix}{self.names}"

    @contextmanager
    def nested(self, jumps: list[str], *storages: Storage) -> Iterator[None]:
        saved = self.scope, self.jumps, self.effect
        self.scope, self.jumps, self.effect = [*self.scope, *storages], jumps, None
        yield
        self.scope, self.jumps, self.effect = saved

    def program(self) -> Program:
        maps = [self.new_map() for _ in range(self.random.randint(2, 4))]
        for _ in range(self.random.randint(0, 2)):
            self.new_macro(maps)
        self.scope = list(maps)
        self.jumps = ["return"]
        pins = [self.pin_map(each) for each in maps]
        body = self.statements(self.random.randint(6, 12), DEPTH)
        body += [Do(Call(BOOL, "print", [call])) for _ in self.macros if (call := self.macro_call())]
        for pin in pins:
            body.insert(0 if self.chance(70) else self.random.randint(0, len(body)), pin)
        return Program([macro for macro, _ in self.macros], body)

    def new_map(self) -> Storage:
        storage = Storage(self.name("@m"), self.any_type(), self.any_type() if self.chance(65) else None)
        if self.chance(25):
            storage.function = self.random.choice(["count", "sum", "min", "max", "avg", "stats", "stddev"])
            is_mean = storage.function in ("avg", "stats")
            storage.sample = self.random.choice([each for each in INTS if each.bits < 64 or not is_mean])
            storage.type = Int(64, storage.sample.signed and storage.function != "count")
        return storage

    def pin_map(self, storage: Storage) -> Statement:
        target = Place(storage.type, storage.name, self.pinned(storage.key, 0) if storage.key else None)
        if storage.function:
            return replace(self.aggregate(storage, target), defines=storage.name)
        return Assign(target, self.pinned(storage.type, 0), defines=storage.name)

    def new_macro(self, maps: list[Storage]) -> None:
        parameters = [Storage(self.name("e"), self.any_type(), is_writable=False)]
        if self.chance(50):
            parameters.append(Storage(self.name("$v"), self.any_type()))
        if self.chance(50):
            parameters.append(replace(self.random.choice(maps), name=self.name("@p")))
        with self.nested([], *parameters):
            body = self.block(self.any_type(), DEPTH)
        self.macros.append((Macro(self.name("macro"), [each.whole() for each in parameters], body), parameters))

    def macro_call(self) -> Call | None:
        if not self.macros:
            return None
        macro, parameters = self.random.choice(self.macros)
        arguments: list[Expr] = []
        for parameter in parameters:
            like = [each for each in self.scope
                    if each.name[0] == parameter.name[0] and replace(each, name=parameter.name) == parameter]
            if not parameter.is_writable:
                with self.nested([]):
                    arguments.append(self.exact(parameter.type, 1))
            elif like:
                arguments.append(self.random.choice(like).whole())
            else:
                return None
        return Call(macro.body.type, macro.name, arguments)

    def block(self, kind: Type, depth: int) -> Block:
        with self.nested([]):
            statements = self.statements(self.random.randint(1, 2), min(depth, 1))
            return Block(kind, statements, self.exact(kind, depth))

    def side_effect(self, kind: Type, depth: int) -> Expr:
        step = self.step()
        return step if step and step.type == kind else self.block(kind, depth - 1)

    def with_effects(self, kind: Type, depth: int) -> Expr:
        with self.nested([]):
            self.effect = self.side_effect if depth > 0 else None
            return self.fitting(kind, DEPTH) if isinstance(kind, Int) else self.exact(kind, DEPTH)

    def writable(self, *kinds: Type) -> Storage | None:
        found = [each for each in self.scope if each.is_writable and not each.function and each.type in kinds]
        return self.random.choice(found) if found else None

    def step(self) -> Step | None:
        storage = self.writable(INT64, UINT64)
        if not storage:
            return None
        op = self.random.choice(["++", "--"]) if storage.type == INT64 else "++"
        return Step(storage.type, op, self.place(storage, 0), self.chance(50))

    def statements(self, count: int, depth: int) -> list[Statement]:
        """Leaves the variables that it declares in scope."""
        early: list[Statement] = []
        late: list[Statement] = []
        for _ in range(count):
            if not self.chance(25):
                early += self.statement(depth)
                continue
            storage = Storage(self.name("$v"), self.any_type())
            pin = Assign(storage.whole(), self.pinned(storage.type, DEPTH), defines=storage.name)
            if self.chance(50):
                late.append(pin)
                pin = replace(pin, value=self.fitting(storage.type, DEPTH))
            early.append(replace(pin, is_let=self.chance(30)))
            self.scope = [*self.scope, storage]
        return early + late

    def body(self, depth: int, jumps: list[str], *storages: Storage) -> list[Statement]:
        with self.nested(jumps, *storages):
            return self.statements(self.random.randint(1, 3), depth - 1)

    def statement(self, depth: int) -> list[Statement]:
        roll = self.random.randrange(100 if depth > 0 else 75)
        if roll < 30:
            return [self.update(depth)]
        if roll < 55:
            return [self.output(depth)]
        if roll < 62 and (call := self.macro_call()):
            return [Do(Call(BOOL, "print", [call]))]
        if roll < 70:
            return [self.map_operation()]
        if roll < 75 and self.jumps:
            keyword = self.random.choice(self.jumps)
            if keyword != "return" or self.chance(20):
                return [If(self.boolean(DEPTH), [Jump(keyword)], [])]
        if roll < 75:
            return [self.output(depth)]
        if roll < 85:
            test = self.boolean(DEPTH) if self.chance(80) else self.integer(DEPTH)
            return [If(test, self.body(depth, self.jumps), self.body(depth, self.jumps) if self.chance(50) else [])]
        return self.map_loop() if roll < 90 else [self.counted_loop(depth)]

    def aggregate(self, storage: Storage, target: Place) -> Aggregate:
        sample = None if storage.function == "count" else self.pinned(storage.sample, DEPTH)
        return Aggregate(target, [Measure(storage.type, storage.function, sample)])

    def update(self, depth: int) -> Statement:
        if self.chance(15) and (step := self.step()):
            return Do(step)
        if self.chance(25) and (storage := self.writable(INT64, UINT64)):
            op = self.random.choice(ARITHMETIC)
            value = self.right_operand(op, 1)
            # With a signed operand, int64 would be as good a type as uint64 for what this assigns to.
            is_ambiguous = storage.type == UINT64 and common_type(UINT64, int_type(value)).signed
            if arithmetic(op, storage.whole(), value).type == storage.type and not is_ambiguous:
                return Assign(self.place(storage, 1), value, op)
        writable = [each for each in self.scope if each.is_writable]
        if not writable:
            return self.output(depth)
        storage = self.random.choice(writable)
        target = self.place(storage, 1)
        if storage.function:
            return self.aggregate(storage, target)
        value = self.fitting(storage.type, DEPTH) if target.key else self.with_effects(storage.type, depth)
        return Assign(target, value)

    def output(self, depth: int) -> Statement:
        if self.chance(25):
            arguments = [self.exact(STR, 1) if self.chance(30) else self.typed_integer(DEPTH) for _ in range(3)]
            text = " ".join(CONVERSIONS.get(each.type, "<%lld>") for each in arguments)
            return Do(Call(BOOL, "printf", [Literal(STR, "", f'"{text}\\n"'), *arguments]))
        # In a tuple, a map without keys is a value.
        parts = [self.with_effects(self.any_type(), depth), self.typed_integer(DEPTH + 1)]
        return Do(Call(BOOL, "print", [Build(Product(tuple(each.type for each in parts)), parts)]))

    def map_operation(self) -> Statement:
        if self.chance(50) and (keyed := self.keyed_map()) and (key := self.key(keyed, 1)):
            return Do(Call(BOOL, "print", [Call(BOOL, "delete", [keyed.whole(), key])]))
        maps = [each for each in self.scope
                if each.name.startswith("@m") and (each.key or (each.function and not self.is_live))]
        if not maps:
            return self.output(0)
        prints = self.chance(75)
        target = self.random.choice(maps).whole()
        show, clear = (Do(Call(BOOL, action, [target])) for action in ("print", "clear"))
        # Outside begin and end, a print shows a fixed moment only if a clear comes right after it.
        if prints and self.is_live:
            return If(Literal(BOOL, True, "true"), [show, clear], [])
        return show if prints else clear

    def map_loop(self) -> list[Statement]:
        """The order of keys is not defined, so the loop only adds up."""
        keyed = self.keyed_map()
        if not keyed or not keyed.key or keyed.function:
            return []
        total = Place(UINT64, self.name("$v"))
        entry = Storage(self.name("$kv"), Product((keyed.key, keyed.type)), is_writable=False)
        with self.nested([]):
            self.scope = [entry]
            add = Assign(total, self.pinned(UINT64, DEPTH + 1), "+")
        return [Assign(total, Cast(UINT64, number(0)), defines=total.name),
                Loop("for", entry.name, keyed.whole(), None, [add]), Do(Call(BOOL, "print", [total]))]

    def counted_loop(self, depth: int) -> Loop:
        keyword = self.random.choice(["for", "for", "for", "while", "unroll"])
        counter = Storage(self.name("$i"), INT64, is_writable=False)
        if keyword == "unroll":
            return Loop(keyword, counter.name, number(0), number(self.random.randint(1, 3)), self.body(depth, []))
        stop: Expr = number(self.random.randint(0, 3))
        if keyword == "for":
            stop = Cast(INT64, arithmetic("&", self.typed_integer(1), number(3)))
        jumps = ["break", "continue", *(["return"] if "return" in self.jumps else [])]
        start = Cast(INT64, number(self.random.randint(-2, 1)))
        return Loop(keyword, counter.name, start, stop, self.body(depth, jumps, counter))


def generate(seed: int, is_live: bool) -> Program:
    return Generator(seed, is_live).program()
