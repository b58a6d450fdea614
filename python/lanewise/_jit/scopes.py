"""The variables of the functions that are being interpreted."""

import ast
import enum
import functools
from collections.abc import Collection, Iterable, Iterator
from types import FunctionType
from typing import Any

from lanewise._jit.source import Definition


class Absent(enum.Enum):
    """What a variable holds in place of a value."""

    UNBOUND = enum.auto()
    DEAD = enum.auto()  #: Nothing on this path will read it.


UNBOUND, DEAD = Absent.UNBOUND, Absent.DEAD

# A jump sets these variables, so a jump in a device branch is merged like any assignment.
SKIPS = "<skips>"  #: By `continue`, `break` and `return`: the statements that follow do not run.
LEAVES = "<leaves>"  #: By `break` and `return`: the innermost loop ends.
RETURNED = "<returned>"
FLAGS = (SKIPS, LEAVES, RETURNED)
RESULT = "the result"


class Frame:
    """One call of a function, or one comprehension."""

    def __init__(
        self, name: str, function: FunctionType, names: Collection[str], parent: "Frame | None"
    ) -> None:
        self.name = name
        #: The real function that this is or lies in. It has the globals, the cells and the file.
        self.function = function
        self.file = function.__code__.co_filename
        self.line: int = parent.line if parent else function.__code__.co_firstlineno
        self.names = names
        self.parent = parent
        self.variables: dict[str, Any] = {**dict.fromkeys(FLAGS, False), RESULT: DEAD}
        #: For each loop that is running, whether a `break` has been met in it.
        self.loops: list[bool] = []
        self.is_captured = False
        self.is_kernel = False

    def owner_of(self, name: str) -> "Frame | None":
        if name in self.names:
            return self
        return self.parent.owner_of(name) if self.parent else None

    def set_flags(self, value: object, flags: Iterable[str] = FLAGS) -> None:
        self.variables.update(dict.fromkeys(flags, value))

    def drop_variables(self) -> None:
        """For a path on which the function has returned."""
        if not self.is_captured:
            self.variables.update({name: DEAD for name in self.variables if name in self.names})

    def has_ended_thread(self) -> bool:
        return self.is_kernel and self.variables[RETURNED] is True


def _within_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from _within_scope([node.iter, *node.ifs])
        elif not isinstance(node, Definition):
            yield from _within_scope(ast.iter_child_nodes(node))


def assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    names, shared = set(), set()
    for node in _within_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Nonlocal):
            shared.update(node.names)
    return names - shared


@functools.lru_cache(maxsize=1024)
def local_names(definition: Definition) -> set[str]:
    return assigned_names(ast.iter_child_nodes(definition))
