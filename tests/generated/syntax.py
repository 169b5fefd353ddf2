"""Typed trees of generated programs, and their text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any

from datatypes import Product, Type

LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {op: level for level, ops in enumerate(LEVELS, 1) for op in ops.split()}
PREFIX = len(LEVELS) + 1
POSTFIX = PREFIX + 1


@dataclass
class Expr:
    type: Type


@dataclass
class Literal(Expr):
    value: int | str
    spelling: str


@dataclass
class Place(Expr):
    """A $variable, a @map with or without a key, a macro's parameter, or a builtin such as ustack."""

    name: str
    key: Expr | None = None


@dataclass
class Cast(Expr):
    operand: Expr


@dataclass
class Unary(Expr):
    op: str
    operand: Expr


@dataclass
class Binary(Expr):
    op: str
    left: Expr
    right: Expr


@dataclass
class Choice(Expr):
    test: Expr
    then: Expr
    otherwise: Expr
    is_ternary: bool


@dataclass
class Build(Expr):
    elements: list[Expr]


@dataclass
class Field(Expr):
    whole: Expr
    index: int


@dataclass
class Step(Expr):
    op: str
    target: Place
    is_prefix: bool


@dataclass
class Call(Expr):
    name: str
    arguments: list[Expr]


@dataclass
class Block(Expr):
    statements: list[Statement]
    value: Expr


@dataclass
class Measure(Expr):
    """An aggregation, with the type of its result. In a table it has the name of its column."""

    function: str
    value: Expr | None
    parameters: tuple[int | str, ...] = ()
    name: str = ""


@dataclass
class Statement:
    # The name that this statement declares, or gives its type. It can go only with all uses of that name.
    defines: str = field(default="", kw_only=True)


@dataclass
class Assign(Statement):
    target: Place
    value: Expr
    op: str = ""
    is_let: bool = False


@dataclass
class Aggregate(Statement):
    target: Place
    measures: list[Measure]


@dataclass
class Do(Statement):
    expression: Call | Step


@dataclass
class If(Statement):
    test: Expr
    body: list[Statement]
    otherwise: list[Statement]


@dataclass
class Loop(Statement):
    """A range in a 'for' or a 'while', a map if there is no `stop`, or an 'unroll' of `stop` rounds."""

    keyword: str
    variable: str
    start: Expr
    stop: Expr | None
    body: list[Statement]


@dataclass
class Jump(Statement):
    keyword: str


@dataclass
class Macro:
    name: str
    parameters: list[Place]
    body: Block


@dataclass
class Program:
    macros: list[Macro]
    body: list[Statement]


@dataclass
class Operation(Statement):
    """What a history's probe does for the events that have this code."""

    code: int
    body: list[Statement]


@dataclass
class Event(Statement):
    code: int
    cpu: int = 0
    key: int = 0
    number: int = 0
    path: str = ""  # of calls, from the outermost: 'l' for left() and 'r' for right()
    text: str = ""


@dataclass
class Declaration(Statement):
    name: str
    kind: str
    capacity: int


@dataclass
class History(Program):
    """Some maps, operations on them as the body, and bursts of events that ask for those."""

    seed: int
    declarations: list[Declaration]
    begin: list[Statement]
    bursts: list[list[Event]]
    end: list[Statement]


def nodes(root: object) -> Iterator[Any]:
    """Every node and every list of nodes, outermost first."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list) or type(node).__module__ == __name__:
            yield node
            waiting += reversed(node if isinstance(node, list) else vars(node).values())


def precedence(node: Expr) -> int:
    match node:
        case Binary():
            return PRECEDENCE[node.op]
        case Choice() | Block():
            return 0
        case Cast() | Unary() | Step():
            return PREFIX
        case Literal(value=int()):
            return PREFIX
    return POSTFIX


def expression_text(node: Expr, least: int = 0) -> str:
    """With only the parentheses that the grammar needs, so that the parser is tested too."""
    text = bare_text(node)
    return f"({text})" if precedence(node) < least else text


def list_text(nodes: list[Expr]) -> str:
    return ", ".join(map(expression_text, nodes))


def bare_text(node: Expr) -> str:
    match node:
        case Literal():
            return node.spelling
        case Place(key=Build(type=Product(names=()), elements=elements)):
            return f"{node.name}[{list_text(elements)}]"
        case Place():
            return node.name + (f"[{expression_text(node.key)}]" if node.key else "")
        case Cast():
            return f"({node.type}){expression_text(node.operand, PREFIX)}"
        case Unary():
            return node.op + expression_text(node.operand, POSTFIX)
        case Binary():
            level = PRECEDENCE[node.op]
            return f"{expression_text(node.left, level)} {node.op} {expression_text(node.right, level + 1)}"
        case Choice():
            test, then, otherwise = (expression_text(part, 1) for part in (node.test, node.then, node.otherwise))
            if node.is_ternary:
                return f"{test} ? {then} : {otherwise}"
            return f"if ({test}) {{ {then} }} else {{ {otherwise} }}"
        case Build(type=Product(names=names)) if names:
            return f"({', '.join(f'{name}={expression_text(part)}' for name, part in zip(names, node.elements))})"
        case Build():
            return f"({list_text(node.elements)})"
        case Field(whole=Expr(type=Product(names=names))):
            return f"{expression_text(node.whole, POSTFIX)}.{names[node.index] if names else node.index}"
        case Step():
            return node.op + bare_text(node.target) if node.is_prefix else bare_text(node.target) + node.op
        case Call():
            return f"{node.name}({list_text(node.arguments)})"
        case Measure():
            arguments = [*([expression_text(node.value)] if node.value else []), *map(str, node.parameters)]
            return f"{node.name}{'=' if node.name else ''}{node.function}({', '.join(arguments)})"
        case Block():
            return block_text([*map(statement_text, node.statements), expression_text(node.value)])
    raise TypeError(node)


def block_text(lines: list[str]) -> str:
    return "{\n" + "".join(indent(line, "  ") + "\n" for line in lines) + "}"


def body_text(statements: list[Statement]) -> str:
    return block_text(list(map(statement_text, statements)))


def loop_text(loop: Loop) -> str:
    start = expression_text(loop.start, POSTFIX)
    if loop.stop is None:
        return f"for ({loop.variable} : {start}) {body_text(loop.body)}"
    stop = expression_text(loop.stop, POSTFIX)
    if loop.keyword == "unroll":
        return f"unroll({stop}) {body_text(loop.body)}"
    if loop.keyword == "for":
        return f"for ({loop.variable} : {start}..{stop}) {body_text(loop.body)}"
    body = block_text([f"{loop.variable}++;", *map(statement_text, loop.body)])
    return f"{loop.variable} = (int64){start} - 1; while ({loop.variable} + 1 < {stop}) {body}"


def statement_text(node: Statement) -> str:
    match node:
        case Assign():
            return f"{'let ' * node.is_let}{bare_text(node.target)} {node.op}= {expression_text(node.value)};"
        case Aggregate():
            measures = ", ".join(map(bare_text, node.measures))
            return f"{bare_text(node.target)} = {f'({measures})' if node.measures[0].name else measures};"
        case Do():
            return f"{expression_text(node.expression)};"
        case If():
            otherwise = f" else {body_text(node.otherwise)}" if node.otherwise else ""
            return f"if ({expression_text(node.test)}) {body_text(node.body)}{otherwise}"
        case Loop():
            return loop_text(node)
        case Jump():
            return f"{node.keyword};"
        case Operation():
            return f"if ($code == {node.code}) {body_text([*node.body, Jump('return')])}"
        case Event():
            return f"{node.code} {node.cpu} {node.key} {node.number} /{node.path} ={node.text}"
        case Declaration():
            return f"let {node.name} = {node.kind}({node.capacity});"
    raise TypeError(node)


def program_text(program: Program, probe: str = "begin") -> str:
    macros = [f"macro {macro.name}({', '.join(each.name for each in macro.parameters)}) {bare_text(macro.body)}\n"
              for macro in program.macros]
    return f"{''.join(macros)}{probe} {body_text(program.body)}\n"
