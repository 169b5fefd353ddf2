"""Makes a failing program smaller, keeping it well typed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, TypeVar

from datatypes import Bool, Int, Product, Stack, literal_type
from syntax import Assign, Binary, Build, Call, Cast, Expr, Literal, Place, Program, Statement, Step, nodes

Tree = TypeVar("Tree", bound=Program)


def constant(like: Expr) -> Expr:
    match like.type:
        case Int():
            return Cast(like.type, Literal(literal_type(1), 1, "1"))
        case Bool():
            return Literal(like.type, True, "true")
        case Stack():
            return Place(like.type, "ustack(1)")
        case Product():
            return Build(like.type, [constant(Expr(each)) for each in like.type.fields])
    return Literal(like.type, "a", '"a"')


def forget(program: Program, name: str) -> None:
    program.macros = [macro for macro in program.macros if macro.name != name]
    for node in nodes(program):
        if isinstance(node, list):
            node[:] = [each for each in node if not isinstance(each, Statement) or each.defines != name]


def without_names(program: Tree, text_of: Callable[[Tree], str]) -> Iterator[Tree]:
    defined = {node.defines for node in nodes(program) if isinstance(node, Statement) and node.defines}
    for name in sorted(defined | {macro.name for macro in program.macros}):
        smaller = deepcopy(program)
        forget(smaller, name)
        if not re.search(re.escape(name) + r"\b", text_of(smaller)):
            yield smaller


def operand_slots(node: object) -> list[tuple[Any, Any]]:
    """Where `node` holds an expression that any other of its type could replace."""
    if isinstance(node, Build):
        return [(node.elements, index) for index in range(len(node.elements))]
    if isinstance(node, Call):
        return [(node.arguments, i) for i, each in enumerate(node.arguments) if not isinstance(each, Place | Call)]
    if isinstance(node, Step) or not isinstance(node, Expr | Statement):
        return []
    return [(vars(node), name) for name, each in vars(node).items()
            if isinstance(each, Expr) and name not in ("target", "start", "stop")]


def candidates(program: Tree, text_of: Callable[[Tree], str]) -> Iterator[Tree]:
    """Edits `program` in place for each candidate, and undoes the edit unless the caller stops."""
    yield from without_names(program, text_of)
    for body in nodes(program):
        for index in reversed(range(len(body) if isinstance(body, list) else 0)):
            if isinstance(body[index], Statement) and not body[index].defines:
                removed = body.pop(index)
                yield program
                body.insert(index, removed)
    for node in nodes(program):
        for holder, slot in operand_slots(node):
            old = holder[slot]
            if isinstance(old, Literal):
                continue
            # A part of a divisor, of a shift count or of a defining value may lack what makes the whole safe.
            is_guarded = isinstance(node, Binary) and slot == "right" or isinstance(node, Assign | Build)
            parts = [] if is_guarded else [each[at] for each, at in operand_slots(old) if each[at].type == old.type]
            for holder[slot] in (constant(old), *parts):
                yield program
            holder[slot] = old


def shrink(program: Tree, text_of: Callable[[Tree], str], still_fails: Callable[[Tree], bool]) -> Tree:
    tried: set[str] = set()
    while True:
        size = len(text_of(program))
        for candidate in candidates(program, text_of):
            text = text_of(candidate)
            if len(text) < size and text not in tried and still_fails(candidate):
                program = candidate
                break
            tried.add(text)
        else:
            return program
