"""Seeded random Python programs that mean the same as plain Python and as a `@lw.jit` kernel.

Integers stay below 100 after each statement, so none overflows, and floats are f64.
"""

import random
import textwrap

ITEMS = 8  # The length of each thread's row.


class _Function:
    """Writes one function. `a`, `b` and `c` are integers, `f` is a float and `pair` a list."""

    def __init__(self, generator: random.Random, helpers: list[str], is_kernel: bool) -> None:
        self._random, self._helpers, self._is_kernel = generator, helpers, is_kernel
        self._names = ["a", "b", "c"]
        self._constants: list[str] = []  # Counters that may index a tuple.
        self._loops = self._serial = 0

    def _pick(self, *makers):
        return self._random.choice(makers)()

    def _fresh(self, prefix: str) -> str:
        self._serial += 1
        return f"{prefix}{self._serial}"

    def _atom(self) -> str:
        choice, between = self._random.choice, self._random.randint
        counter = choice([*self._constants, "1"])
        items = f"pair[{between(0, 1)}]", f"row[{between(-ITEMS, ITEMS - 1)}]"
        number = str(between(-4, 9))
        return choice([*self._names * 2, number, "mode", *items, f"(3, -1, 4, 7)[{counter}]"])

    def number(self, depth: int = 2) -> str:
        if depth == 0:
            return self._atom()
        choice, a, b = self._random.choice, self.number(depth - 1), self.number(depth - 1)
        return self._pick(
            self._atom,
            lambda: f"({a} {choice('+-*&|^')} {b})",
            lambda: f"({a} {choice(['//', '%'])} ({b} or {choice([3, -5])}))",
            lambda: f"({a} if {self.condition(depth - 1)} else {b})",
            lambda: f"({a} {choice(['and', 'or'])} {b})",
            lambda: f"{choice(['min', 'max'])}({a}, {b})",
            lambda: f"{choice(['abs', '-', 'int'])}({a})",
            lambda: f"({self.condition(depth - 1)} + {a})",
            lambda: f"row[{a} % {ITEMS}]",
            lambda: choice(["int(f)", "round(f)"]),
            lambda: f"{choice(self._helpers)}(row, mode, {a}, {b})" if self._helpers else a,
        )

    def condition(self, depth: int = 1) -> str:
        choice, a, b = self._random.choice, self.number(depth), self.number(0)
        order = choice(["<", "<=", ">", ">=", "==", "!="])
        simple = [lambda: f"({a} {order} {b})", lambda: f"({a} % 3 == 0)"] * 2
        if depth == 0:
            return self._pick(*simple)
        return self._pick(
            *simple,
            lambda: f"({self.condition(0)} {choice(['and', 'or'])} {self.condition(depth - 1)})",
            lambda: f"(not {a})",
            lambda: f"(0 <= {b} < {ITEMS} and row[{b}] {order} {a})",
            lambda: f"({b} {order} {a} < {self.number(0)})",
            lambda: f"({a} in (0, 2, {b}))",
            lambda: f"(f {order} {a})",
            lambda: f"(mode {order} 1)",
        )

    def _small(self) -> str:
        return f"{self.number()} % 61 - 20"

    def _assignment(self) -> str:
        choice = self._random.choice
        first, second = self._random.sample(["a", "b", "c", "pair[0]", "pair[1]"], 2)
        return self._pick(
            lambda: f"{first} = {self._small()}",
            lambda: f"{first} = {self._random.randint(0, 3)}",
            lambda: f"{first} {choice('+-*')}= {self.number(1)}\n{first} %= 50",
            lambda: f"{first}, {second} = {second}, {choice([first, self._small()])}",
            lambda: f"f = (f {choice(['+', '*', '-'])} {self.number(1)} / 7) % {choice([9.5, -3])}",
            lambda: f"f //= {choice([1.25, -1.5])}",
            lambda: f"pair = [pair[1], {self._small()}]",
            lambda: f"out[{self.number(1)} % {ITEMS}] += {first}" if self._is_kernel else "pass",
        )

    def _body(self, depth: int, name: str | None = None, is_constant: bool = False) -> str:
        names, constants = self._names, self._constants
        self._names = [*names, name] if name else names
        self._constants = [*constants, name] if name and is_constant else constants
        text = self.block(depth - 1)
        self._names, self._constants = names, constants
        return textwrap.indent(text, "    ")

    def _jump(self) -> str:
        result = "return" if self._is_kernel else f"return {self._small()}"
        return self._random.choice([result, *["break", "continue"] * (2 if self._loops else 0)])

    def _branch(self, depth: int) -> str:
        heads = ["if", *["elif"] * self._random.choice([0, 0, 1])]
        heads = [f"{word} {self.condition()}:" for word in heads]
        name = self._fresh("t") if self._random.random() < 0.3 else None
        heads += ["else:"] if name or self._random.random() < 0.4 else []
        lines = []
        for head in heads:
            lines += [head, *([f"    {name} = {self._small()}"] if name else [])]
            lines += [self._body(depth, name)]
            lines += [f"    {self._jump()}"] if self._random.random() < 0.3 else []
        self._names = [*self._names, name] if name else self._names
        return "\n".join(lines)

    def _loop(self, depth: int) -> str:
        name, some = self._fresh("i"), f"{self.number(1)} % 4"
        head, is_constant = self._random.choice(
            [
                (f"for {name} in range({some}):", False),
                (f"for {name} in range({some}, -2, {self._random.choice([-1, -2])}):", False),
                (f"for {name} in reversed(range(1, {some} + 3, 2)):", False),
                (f"for {name} in range(3):", True),
                (f"for {name} in (2, 0):", True),
                (f"for _, {name} in enumerate([a, b]):", False),
                (f"{name} = 0\nwhile {name} < {some}:\n    {name} += 1", False),
                (f"{name} = 0\nwhile ({name} := {name} + 1) < 3:", False),
                (f"{name} = 0\nwhile True:\n    {name} += 1\n    if {name} > {some}: break", False),
            ]
        )
        self._loops += 1
        lines = [head, self._body(depth, name, is_constant)]
        self._loops -= 1
        lines += ["else:", self._body(depth)] if self._random.random() < 0.25 else []
        if is_constant or "while" in head:
            self._names = [*self._names, name] if "else:" not in lines else self._names
        return "\n".join(lines)

    def block(self, depth: int) -> str:
        nested = [lambda: self._branch(depth)] * 2 + [lambda: self._loop(depth)]
        makers = [self._assignment] * 2 + (nested if depth > 0 else [])
        return "\n".join(self._pick(*makers) for _ in range(self._random.randint(1, 3)))


def random_program(seed: int) -> str:
    """It defines `thread`, which uses the row of each array that the global `thread_id` gives."""
    generator, helpers, functions = random.Random(seed), list[str](), []
    start = "f, pair = 0, [1, c]"
    for name in ("first", "second")[: generator.randint(0, 2)]:
        body = _Function(generator, helpers, is_kernel=False).block(2 - len(helpers))
        lines = f"c = 2\n{start}\n{body}\nreturn (a + b * 3 + c * 5 + pair[0]) % 61"
        functions.append(f"def {name}(row, mode, a, b):\n{textwrap.indent(lines, '    ')}")
        helpers = [name]
    body = _Function(generator, helpers, is_kernel=True).block(3)
    lines = (
        "row, out = rows[thread_id()], results[thread_id()]\n"
        f"a, b, c = row[0], 1, row[1]\n{start}\n{body}\n"
        "for position, value in enumerate((a, b, c, f, *pair)):\n    out[position] += value"
    )
    head = "def thread(rows: lw.In, results: lw.InOut, mode: lw.Const):"
    return "\n\n".join([*functions, f"{head}\n{textwrap.indent(lines, '    ')}\n"])
