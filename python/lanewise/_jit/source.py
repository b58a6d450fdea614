"""Finds a function's syntax tree, and proves that it matches the code that Python has loaded."""

import __future__

import ast
import functools
import inspect
import sys
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.Lambda


class NoSourceError(Exception):
    """The message completes a sentence about the function."""


@functools.lru_cache(maxsize=16)
def _parsed(text: str) -> tuple[dict[int, list[Definition]], list[str]]:
    """The functions by their first line, and the names that the module imports."""
    definitions: dict[int, list[Definition]] = {}
    imported = []
    pending: list[tuple[ast.AST, bool]] = [(ast.parse(text), True)]
    while pending:
        node, is_global = pending.pop()
        if isinstance(node, Definition):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
            definitions.setdefault(first, []).append(node)
        elif isinstance(node, ast.alias) and is_global and node.name != "*":
            imported.append(node.asname or node.name.partition(".")[0])
        is_global = is_global and not isinstance(node, Definition | ast.ClassDef)
        pending += [(child, is_global) for child in ast.iter_child_nodes(node)]
    return definitions, imported


def _text_of(code: CodeType) -> str:
    try:
        return "".join(inspect.findsource(code)[0])
    except OSError:
        if code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
            return sys.orig_argv[-len(sys.argv)]
        raise


def _inner(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _meaning(code: CodeType) -> object:
    """All of the code but its position. Python 3.10 has qualified names among the constants."""

    def of_constant(value: object) -> object:
        if isinstance(value, CodeType):
            return _meaning(value)
        if isinstance(value, frozenset):
            return sorted(map(repr, value))
        return repr(value).rpartition("<locals>.")[2].strip("'")

    return code.co_code, code.co_names, code.co_varnames, [*map(of_constant, code.co_consts)]


def _compiled(node: Definition, code: CodeType, imported: list[str]) -> Iterator[CodeType]:
    """A call compiles differently if its file imports the name, and a notebook's cell may not."""
    for imports in (imported, []):
        lines = [f"import {name}" for name in imports]
        lines += [f"def outer({', '.join(code.co_freevars)}):", " pass"]
        if isinstance(node, ast.FunctionDef) and node.name not in code.co_freevars:
            lines[-1] = f" global {node.name}"
        module = ast.parse("\n".join(lines))
        outer = module.body[-1]
        assert isinstance(outer, ast.FunctionDef)
        is_lambda = isinstance(node, ast.Lambda)
        outer.body.append(ast.copy_location(ast.Return(node), node) if is_lambda else node)  # type: ignore[arg-type]
        flags = code.co_flags & __future__.annotations.compiler_flag
        try:
            yield _inner(_inner(compile(module, "", "exec", flags, dont_inherit=True))[0])[-1]
        except SyntaxError:  # Such as for a `nonlocal` that the loaded code does not have.
            return


def _is_instrumented(code: CodeType) -> bool:
    """pytest rewrites `assert` statements."""
    return "@pytest_ar" in code.co_names or any(map(_is_instrumented, _inner(code)))


@functools.lru_cache(maxsize=1024)
def _find(code: CodeType, _file: str) -> Definition | str:
    with warnings.catch_warnings():  # Python has given them once.
        warnings.simplefilter("ignore")
        try:
            definitions, imported = _parsed(_text_of(code))
        except (OSError, SyntaxError):
            return "has no source that Python can find"
        for node in definitions.get(code.co_firstlineno, ()):
            if getattr(node, "name", "<lambda>") == code.co_name and (
                _is_instrumented(code)
                or _meaning(code) in map(_meaning, _compiled(node, code, imported))
            ):
                return node
    if code.co_filename.startswith("<"):
        return "has no source that Python can find"
    return "differs from its source, which may have been edited since Python loaded it"


def definition_of(code: CodeType) -> Definition:
    found = _find(code, code.co_filename)  # Code of two files can be equal.
    if isinstance(found, str):
        raise NoSourceError(found)
    return found
