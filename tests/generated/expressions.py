"""Random expressions of a wanted type."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from datatypes import BOOL, INT64, INTS, STR, UINT64, Bool, Int, Product, Str, Type, literal_type, result_type
from syntax import Binary, Build, Call, Cast, Choice, Expr, Field, Literal, Place, Unary

ARITHMETIC = "+ - * / % & | ^ << >>".split()
COMPARISONS = "== != < <= > >=".split()
SIMPLE_TYPES: list[Type] = [*INTS, INT64, UINT64, BOOL, STR, STR, STR]
# Shared prefixes, and lengths around the sizes at which values leave registers and the stack.
STRINGS = ["", "a", "b", "ab", "abcdefg", "abcdefgh", "abcdefghi", "x" * 31, "x" * 32, "x" * 64, "x" * 64 + "y",
           "x" * 64 + "z", "ab" * 100]


@dataclass
class Storage:
    """A name in scope, with the type that inference must arrive at."""

    name: str
    type: Type
    key: Type | None = None
    function: str = ""  # of an aggregation
    sample: Int = INT64  # and the type of what that takes
    is_writable: bool = True

    def whole(self) -> Place:
        return Place(self.type, self.name)


def number(value: int) -> Literal:
    return Literal(literal_type(value), value, str(value))


def int_type(node: Expr) -> Int:
    assert isinstance(node.type, Int)
    return node.type


def arithmetic(op: str, left: Expr, right: Expr) -> Binary:
    return Binary(result_type(op, int_type(left), int_type(right)), op, left, right)


def paths(kind: Type) -> list[tuple[Type, list[int]]]:
    """The type and all its fields at any depth, each with the indexes that lead there."""
    fields = kind.fields if isinstance(kind, Product) else ()
    return [(kind, []), *((inner, [i, *path]) for i, each in enumerate(fields) for inner, path in paths(each))]


class Expressions:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.scope: list[Storage] = []
        self.products: list[Product] = []
        # Makes an expression with side effects. It is set only where the order of evaluation is defined.
        self.effect: Callable[[Type, int], Expr] | None = None

    def chance(self, percent: int) -> bool:
        return self.random.randrange(100) < percent

    def any_type(self, depth: int = 2) -> Type:
        if depth == 0 or self.chance(70):
            return self.random.choice(SIMPLE_TYPES)
        if self.products and depth == 2 and self.chance(60):
            return self.random.choice(self.products)
        fields = tuple(self.any_type(depth - 1) for _ in range(self.random.randint(2, 3)))
        self.products.append(Product(fields, ("p", "q", "r")[: len(fields)] if self.chance(35) else ()))
        return self.products[-1]

    def literal(self, kind: Int) -> Literal:
        edge = self.random.choice([each for each in INTS if kind.holds(each)])
        value = self.random.choice([0, 1, 2, self.random.randint(max(edge.least, -9), 9), edge.least, edge.most,
                                    edge.most // 2 + 1, self.random.randint(edge.least, edge.most)])
        return Literal(literal_type(value), value, hex(value) if self.chance(20) else str(value))

    def key(self, storage: Storage, depth: int) -> Expr | None:
        if storage.key is None:
            return None
        # A generator that mostly repeats itself makes keys that meet again.
        state, effect, scope = self.random, self.effect, self.scope
        if self.chance(70):
            self.random, self.scope, depth = Random(state.randrange(3)), [], 0
        self.effect = None
        key = self.fitting(storage.key, depth)
        self.random, self.effect, self.scope = state, effect, scope
        return key

    def place(self, storage: Storage, depth: int) -> Place:
        return Place(storage.type, storage.name, self.key(storage, depth))

    def read(self, wanted: Callable[[Type], bool], depth: int) -> Expr | None:
        found = [(each, path) for each in self.scope for kind, path in paths(each.type)
                 if wanted(kind) and each.function != "stats" and (depth >= 0 or each.key is None)]
        if not found:
            return None
        storage, path = self.random.choice(found)
        node: Expr = self.place(storage, depth - 1)
        for index in path:
            assert isinstance(node.type, Product)
            node = Field(node.type.fields[index], node, index)
        return Cast(node.type, node) if storage.function else node

    def pinned(self, kind: Type, depth: int) -> Expr:
        """An expression whose type is evident with no inference."""
        match kind:
            case Int():
                return Cast(kind, self.boolean(depth - 1) if self.chance(5) else self.integer(depth - 1))
            case Product():
                return Build(kind, [self.pinned(each, depth - 1) for each in kind.fields])
            case Bool():
                truth = self.chance(50)
                return Literal(kind, truth, str(truth).lower())
        text = self.random.choice(STRINGS)
        return Literal(kind, text, f'"{text}"')

    def exact(self, kind: Type, depth: int) -> Expr:
        if depth > 0 and self.effect and self.chance(15):
            return self.effect(kind, depth - 1)
        if depth > 0 and self.chance(15):
            test, sides = self.boolean(depth - 1), [self.exact(kind, depth - 1), self.fitting(kind, depth - 1)]
            self.random.shuffle(sides)
            return Choice(kind, test, sides[0], sides[1], self.chance(60))
        if self.chance(60) and (found := self.read(lambda other: other == kind, depth)):
            return found
        if isinstance(kind, Product):
            return Build(kind, [self.exact(each, depth - 1) for each in kind.fields])
        return self.boolean(depth) if isinstance(kind, Bool) and depth > 0 else self.pinned(kind, depth)

    def fitting(self, kind: Type, depth: int) -> Expr:
        """An expression of this type or of one that widens to it."""
        if isinstance(kind, Product) and self.chance(60):
            return Build(kind, [self.fitting(each, depth - 1) for each in kind.fields])
        if not isinstance(kind, Int):
            return self.exact(kind, depth)
        if self.chance(30):
            literal = self.literal(kind)  # 200 is an int16, and would widen a uint8
            return literal if int_type(literal).bits <= kind.bits else Cast(kind, literal)
        node = self.typed_integer(depth)
        if kind.holds(int_type(node)):
            return node
        return Cast(self.random.choice([each for each in INTS if kind.holds(each)]), node)

    def integer(self, depth: int) -> Expr:
        if depth < 0 or self.chance(20):
            return self.literal(self.random.choice(INTS))
        return self.typed_integer(depth)

    def typed_integer(self, depth: int) -> Expr:
        """Never a bare literal, whose signedness would depend on its partner."""
        roll = self.random.randrange(100) if depth > 0 else 100
        if roll < 50:
            op = self.random.choice(ARITHMETIC)
            if op not in ("<<", ">>", "/", "%") and self.chance(20):
                return arithmetic(op, self.integer(-1), self.typed_integer(depth - 1))
            return arithmetic(op, self.typed_integer(depth - 1), self.right_operand(op, depth - 1))
        if roll < 55:
            return Unary(INT64, "-", self.typed_integer(depth - 1))
        if roll < 60:
            operand = self.exact(self.random.choice([INT64, UINT64]), depth - 1)
            return Unary(operand.type, "~", operand)
        if roll < 63 and (keyed := self.keyed_map()):
            return Cast(INT64, Call(INT64, "len", [keyed.whole()]))
        if roll < 65:
            return Cast(INT64, Call(INT64, "strlen", [self.exact(STR, depth - 1)]))
        found = self.read(lambda kind: isinstance(kind, Int), depth) if self.chance(60) else None
        return found or self.exact(self.random.choice(INTS), depth - 1)

    def right_operand(self, op: str, depth: int) -> Expr:
        if op in ("<<", ">>"):
            if self.chance(50):
                return number(self.random.randrange(64))
            return arithmetic("&", self.typed_integer(depth), number(63))
        if op not in ("/", "%"):
            return self.integer(depth)
        # A zero that the compiler can see is an error, and one in a map gives 1.
        maps = [each for each in self.scope if each.name[0] == "@" and each.type in INTS and not each.function]
        if maps and self.chance(30):
            return self.place(self.random.choice(maps), depth - 1)
        if self.chance(40):
            return number(self.random.choice([1, 2, 3, 7, 8, 1000, -1, -4, -7]))
        return arithmetic("|", self.typed_integer(depth), number(1))

    def keyed_map(self) -> Storage | None:
        keyed = [each for each in self.scope if each.key]
        return self.random.choice(keyed) if keyed else None

    def boolean(self, depth: int) -> Expr:
        roll = self.random.randrange(100) if depth >= 0 else 100
        if roll < 40:
            return Binary(BOOL, self.random.choice(COMPARISONS), self.typed_integer(depth - 1), self.integer(depth - 1))
        if roll < 55:
            return Binary(BOOL, self.random.choice(["&&", "||"]), self.boolean(depth - 1), self.integer(depth - 1))
        if roll < 60:
            return Unary(BOOL, "!", self.boolean(depth - 1))
        if roll < 65:
            return Cast(BOOL, self.integer(depth - 1))
        if roll < 80:
            kind: Str | Product = self.random.choice(self.products) if self.products and self.chance(50) else STR
            op = self.random.choice(["==", "!="])
            return Binary(BOOL, op, self.exact(kind, depth - 1), self.fitting(kind, depth - 1))
        if roll < 82:
            return Call(BOOL, "strcontains", [self.exact(STR, depth - 1), self.exact(STR, depth - 1)])
        if roll < 95 and (keyed := self.keyed_map()) and (key := self.key(keyed, depth - 1)):
            return Call(BOOL, "has_key", [keyed.whole(), key])
        return self.exact(BOOL, -1)
