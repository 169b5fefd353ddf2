"""The types of generated programs, and the manual's rules for integers."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Int:
    bits: int
    signed: bool
    flexible: bool = False  # a literal that is not negative takes the signedness of its partner

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}"

    @property
    def least(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def most(self) -> int:
        return self.least + (1 << self.bits) - 1

    def wrap(self, value: int) -> int:
        return (value - self.least) % (1 << self.bits) + self.least

    def holds(self, other: Int) -> bool:
        return self.least <= other.least and other.most <= self.most


@dataclass(frozen=True)
class Bool:
    def __str__(self) -> str:
        return "bool"


@dataclass(frozen=True)
class Str:
    pass


@dataclass(frozen=True)
class Stack:
    pass


@dataclass(frozen=True)
class Product:
    """A tuple, or with names a record."""

    fields: tuple[Type, ...]
    names: tuple[str, ...] = ()


Type = Int | Bool | Str | Stack | Product

INTS = [Int(bits, signed) for bits in (8, 16, 32, 64) for signed in (True, False)]
INT64 = Int(64, True)
UINT64 = Int(64, False)
BOOL = Bool()
STR = Str()
STACK = Stack()


def quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def has_stack(kind: Type | None) -> bool:
    return kind == STACK or isinstance(kind, Product) and STACK in kind.fields


def literal_type(value: int) -> Int:
    for bits in 8, 16, 32, 64:
        if Int(bits, True).wrap(value) == value:
            return Int(bits, True, flexible=value >= 0)
    return UINT64


def common_type(left: Int, right: Int) -> Int:
    """The type in which two operands are added or compared."""
    return INT64 if any(side.signed and not side.flexible for side in (left, right)) else UINT64


def result_type(op: str, left: Int, right: Int) -> Int:
    if op == "-":
        return INT64
    if op in ("<<", ">>"):
        return Int(64, left.signed)
    if op in ("&", "|", "^") and UINT64 in (left, right):
        return UINT64
    return common_type(left, right)
