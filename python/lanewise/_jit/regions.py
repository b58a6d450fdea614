"""Device branches and loops, with a `Var` for each value that they change and later code reads."""

# ruff: noqa: ANN401

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import lanewise.dsl as dsl
from lanewise import _core
from lanewise._jit import arithmetic, merges
from lanewise._jit.merges import IS_BOUND, VALUE, Conflict, Joiner, Kind, Merge, Path, Plan, Tree
from lanewise._jit.passes import Origins, current
from lanewise._jit.scopes import DEAD, FLAGS, UNBOUND, Frame
from lanewise._jit.state import Slot, State, count_references, parts_of
from lanewise._sameness import is_same

_CHOSEN = "the value"


class _Arrival(NamedTuple):
    """What a slot holds at the end of one path."""

    held: Any
    form: Tree


def _leaves_for(held: object, kinds: dict[Path, Kind]) -> dict[Path, Any]:
    """Those of a slot's value that the plan has a `Var` for. A draft's plan may not fit."""
    pair, found = merges.pair_of(held), {}
    for path, kind in kinds.items():
        leaf: Any = pair
        for part in path:
            leaf = (parts_of(leaf) or {}).get(part)
        if kind.holds(leaf):
            found[path] = leaf
    return found


class _Region:
    """One branch or loop. It declares the `Var`s that the last pass has asked for."""

    def __init__(self, origins: Origins) -> None:
        self._run = current()
        self._line = self._run.frame.line
        self._site = self._run.next_site()
        self._state = State(origins)
        self._origins = origins
        self._slots: dict[Hashable, Slot] = {}
        self._variables: dict[Hashable, dict[Path, dsl.Var]] = {}
        for key, plan in self._site.plans.items():
            if key in self._site.wanted and (slot := self._state.slot(key)):
                first = _leaves_for(slot.initial, plan.kinds) if plan.keeps_initial else {}
                self._variables[key] = {
                    path: dsl.Var(kind.filled(first.get(path, False)))
                    for path, kind in plan.kinds.items()
                }

    @contextlib.contextmanager
    def _open(self) -> Iterator[None]:
        self._run.states.append(self._state)
        try:
            yield
        finally:
            self._run.states.pop()
        self._run.frame.line = self._line

    def _arrive(self, slots: dict[Hashable, Slot]) -> dict[Hashable, _Arrival]:
        """Ends a path on which these slots have changed. All reads come before the writes."""
        self._run.frame.line = self._line
        self._slots |= slots
        held = {key: slot.get() for key, slot in slots.items()}
        references = functools.cache(count_references)
        arrivals = {key: _Arrival(held[key], merges.form_of(held[key], references)) for key in held}
        writes = [
            (variables[path], self._site.plans[key].kinds[path].filled(leaf))
            for key, variables in self._variables.items()
            if key in held
            for path, leaf in _leaves_for(held[key], self._site.plans[key].kinds).items()
        ]
        for variable, value in writes:
            variable.set(value)
        return arrivals

    def _merge(self, key: Hashable, form: Tree, inputs: Iterable[object] = ()) -> Merge:
        plan = self._site.plans.get(key)
        fits = plan is not None and plan.kinds == merges.kinds_in(form)
        merge = Merge(self._site, key, form, self._variables.get(key) if fits else None)
        merge.inputs += inputs
        return merge

    def _assign(self, slot: Slot, merge: Merge) -> None:
        """Only a variable can put off reading its value, and not if that needs one identity."""
        value, is_bound = merge.form.parts[VALUE], merge.form.parts[IS_BOUND]
        is_settled = is_bound is True and not isinstance(value, Conflict | Kind | Tree)
        if is_settled or merges.is_mutable(value) or not isinstance(slot.owner, Frame):
            slot.set(merges.forced(merge, slot.label))
        else:
            slot.set(merge)


class _Branch(_Region):
    def trace(self, condition: dsl.Val, *arms: Callable[[], object]) -> None:
        ends: list[dict[Hashable, _Arrival] | None] = []
        plans = self._site.plans.items()
        copied = {key: s for key, plan in plans if plan.is_copied and (s := self._state.slot(key))}
        region = dsl.when(condition)
        for arm in arms:
            with region.otherwise() if ends else region, self._open():
                arm()
                slots = self._state.changes() | copied
                ends.append(None if self._run.frame.has_ended_thread() else self._arrive(slots))
            for slot in slots.values():
                slot.set(slot.initial)
        if ends == [None, None]:
            self._run.frame.set_flags(True)
        references = functools.cache(count_references)
        initial = {
            key: _Arrival(slot.initial, merges.form_of(slot.initial, references))
            for key, slot in self._slots.items()
        }
        for key, slot in self._slots.items():
            paths = [end.get(key, initial[key]) for end in ends if end is not None]
            self._settle(key, slot, [each for each in paths if each.held is not DEAD], condition)

    def _settle(self, key: Hashable, slot: Slot, paths: list[_Arrival], condition: Any) -> None:
        held = [each.held for each in paths]
        if all(each is slot.initial for each in held):
            return slot.set(slot.initial if held else DEAD)
        form = Joiner(self._origins, False).of_slot(slot.label, [each.form for each in paths])
        if (chosen := _selected(form.parts[VALUE], condition, held)) is not None:
            return slot.set(chosen)
        is_copied = merges.is_mutable(form)
        keeps_initial = not is_copied and any(each is slot.initial for each in held)
        plan = Plan(merges.kinds_in(form), keeps_initial, is_copied)
        merge = self._merge(key, form, held)
        if plan != self._site.plans.get(key):
            self._site.plans[key] = plan
            self._run.has_learned |= is_copied or key in self._site.wanted
        self._assign(slot, merge)


def _selected(kind: object, condition: dsl.Val, values: list[Any]) -> dsl.Val | None:
    """A choice between two scalars that exist outside the branch needs no `Var`."""

    def exists(value: object) -> bool:
        is_value = isinstance(value, dsl.Val)
        return _core.can_use(value) if is_value else arithmetic.number_of(value) is not None

    if not (isinstance(kind, Kind) and kind.is_scalar() and [*map(exists, values)] == [True] * 2):
        return None
    if all(isinstance(each, bool) for each in values):
        result = condition if values[0] else ~condition
    else:
        result = dsl.select(condition, *map(kind.filled, values))
    arithmetic.with_origins(result, kind.origins)
    return result


def branch(condition: Any, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
    """`condition` is a Python bool or a device's."""
    if isinstance(condition, bool):
        (then if condition else otherwise)()
    else:
        _Branch(arithmetic.origins_of(condition)).trace(condition, then, otherwise)


def choose(condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """The value of one of two expressions, of which only that one runs."""
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    variables = current().frame.variables
    branch(
        condition,
        lambda: variables.update({_CHOSEN: then()}),
        lambda: variables.update({_CHOSEN: otherwise()}),
    )
    chosen, variables[_CHOSEN] = variables[_CHOSEN], UNBOUND
    return merges.forced(chosen, _CHOSEN)


class Loop(_Region):
    """The caller opens the device loop itself, around `round`."""

    def __init__(self, origins: Origins) -> None:
        super().__init__(origins)
        self._arrivals: list[dict[Hashable, _Arrival]] = []
        self._heads: dict[Hashable, Any] = {}
        self._slots = {key: slot for key in self._site.plans if (slot := self._state.slot(key))}
        references = functools.cache(count_references)
        self._initial = {
            key: merges.form_of(slot.initial, references) for key, slot in self._slots.items()
        }

    @contextlib.contextmanager
    def round(self, assigned: Callable[[], set[str]]) -> Iterator[None]:
        """Gives each slot that the loop changes the value that the round before has left."""
        with self._open():
            for key, slot in self._slots.items():
                if slot.part not in FLAGS:  # No round follows one that has set them.
                    self._assign(slot, self._merge(key, self._form_at_head(key, slot)))
                self._heads[key] = slot.get()
            try:
                yield
            except Exception:
                self._carry(assigned())
                raise

    def _form_at_head(self, key: Hashable, slot: Slot) -> Tree:
        plan, initial = self._site.plans[key], self._initial[key]
        if plan.conflict:
            return Tree((), {VALUE: plan.conflict, IS_BOUND: True})
        form: Tree = merges.overlaid(initial, plan.kinds)
        if form.parts[VALUE] is DEAD and form.parts[IS_BOUND] is not DEAD:
            problem = f"`{slot.label}` needs a value before the loop of line {self._line}"
            return Tree((), {VALUE: Conflict(problem, self._origins), IS_BOUND: True})
        return form

    def _carry(self, names: set[str]) -> None:
        """The first draft takes a number for a constant, which may be what has made it fail."""
        for name in sorted(names) if not self._run.has_learned else ():
            key = ((), name)
            slot = self._state.slot(key)
            if slot and key not in self._heads and arithmetic.number_of(slot.initial) is not None:
                kind = Joiner(self._origins, True).kind_of(slot.initial, slot.initial)
                self._site.plans[key] = Plan({(VALUE,): kind} if kind else {})
                self._run.has_learned = True

    def end_path(self, exits_if: Any = False) -> None:
        """For the end of the body, and for each point at which the loop may end."""
        if self._run.frame.has_ended_thread():
            self._slots |= self._state.changes()
            return
        slots = self._slots | self._state.changes()
        self._slots |= slots
        self._arrivals.append(self._arrive({k: s for k, s in slots.items() if self._moved(k, s)}))
        if exits_if is not False:
            self._origins = arithmetic.union(self._origins, arithmetic.origins_of(exits_if))
            dsl.break_if(exits_if)

    def _moved(self, key: Hashable, slot: Slot) -> bool:
        """Whether its `Var` may hold something else."""
        held, head = slot.get(), self._heads.get(key, slot.initial)
        is_copy = key in self._heads and merges.is_mutable(self._initial[key])
        was_written = any(key in each for each in self._arrivals)
        return held is not DEAD and (is_copy or was_written or not is_same(held, head))

    def finish(self, has_a_round: bool) -> None:
        for slot in self._slots.values():
            slot.set(slot.initial)
        references = functools.cache(count_references)
        initial = {k: merges.form_of(slot.initial, references) for k, slot in self._slots.items()}
        for key, slot in self._slots.items():
            if ends := [each[key] for each in self._arrivals if key in each]:
                self._settle(key, slot, initial[key], ends, has_a_round)
            elif key in self._heads:
                # It stays carried, since it may be that only a constant changes, as by `+= 0 * i`.
                head = _Arrival(
                    slot.initial, merges.overlaid(initial[key], self._site.plans[key].kinds)
                )
                self._settle(key, slot, initial[key], [head], has_a_round=False)

    def _settle(
        self, key: Hashable, slot: Slot, initial: Tree, ends: list[_Arrival], has_a_round: bool
    ) -> None:
        joiner = Joiner(self._origins, True)
        form = joiner.of_slot(slot.label, [initial, *(each.form for each in ends)])
        value = form.parts[VALUE]
        if initial.parts[VALUE] is DEAD and arithmetic.is_numeric(value):
            # The next round may read it.
            value = form.parts[VALUE] = joiner.kind_of(value, value)
        merge = self._merge(key, form, [slot.initial, *(each.held for each in ends)])
        plan = Plan(merges.kinds_in(form), conflict=value if isinstance(value, Conflict) else None)
        self._run.has_learned |= plan != self._site.plans.get(key)
        self._site.plans[key] = plan
        if has_a_round and all(each.form.parts[IS_BOUND] is True for each in ends):
            merge.form = Tree((), {VALUE: value, IS_BOUND: True})
        if isinstance(head := self._heads.get(key), Merge):
            head.inputs = merge.inputs
        if key in self._site.wanted:
            merge.want()
        self._assign(slot, merge)
