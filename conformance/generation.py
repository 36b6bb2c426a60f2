"""Searches for models on both sides of each condition, and samples the suite from them."""

import multiprocessing
import signal
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from importlib import import_module
from itertools import chain, islice, zip_longest
from pathlib import Path
from random import Random
from types import ModuleType
from typing import NamedTuple

from bot import scan
from bot.catalog.choice import Choice
from bot.conditions import is_kernel_check, is_readable
from bot.conditions.language import parse
from bot.core.registry import Guard, Registry
from bot.definitions import op_names
from conformance.cases import Built, Case, Changes

TRIES_PER_OP, TRIES_PER_GUARD, MAX_TRIES = 12, 15, 150
WALKS_PER_OP, SECONDS_PER_MODEL = 3, 10
# A model picked for a verdict cannot show a refusal that the registry lacks, so some are picked blindly.
SHARES = {"condition": 0.64, "blind": 0.2, "no handler": 0.07, "hidden": 0.09}
CHAINS_PER_MODEL = 0.4  # for ONNX, on top of the shares


class Sample(NamedTuple):
    family: str
    op: str
    model: Built


Group = tuple[Sample, ...]  # taken together or not at all
Found = dict[str, list[Group]]  # by the keys of SHARES


def generate(converter: str, count: int, seed: int) -> list[Sample]:
    """About `count` distinct models, spread evenly over the ops and over each op's conditions, and chains of some."""
    registry, random = Choice(converter).registry(), Random(f"{converter} {seed}")
    assert registry.framework
    models_of(registry)  # imported once, before the workers fork
    defined = sorted(op_names(registry.framework))
    random.shuffle(defined)
    handled = [op for op in defined if op in registry.handlers]
    guarded = [op for op in handled if conditions(registry, op)][: count // 2]
    plain = [op for op in handled if not conditions(registry, op)][: count // 3]
    missing = [op for op in defined if not registry.supports(op)][: count // 2]
    found = list(_search_each(converter, [*guarded, *plain, *missing], seed))
    samples: list[Sample] = []
    for kind, share in SHARES.items():
        random.shuffle(found)
        by_turns = chain.from_iterable(zip_longest(*(groups.get(kind, ()) for groups in found)))
        # What the earlier kinds could not fill goes to the blind ones.
        wanted = round(count * share) + (round(count * SHARES["condition"]) - len(samples) if kind == "blind" else 0)
        samples += islice(_distinct(chain.from_iterable(filter(None, by_turns)), samples), wanted)
    if registry.framework == "onnx":
        samples += islice(_chains(samples, random), round(count * CHAINS_PER_MODEL))
    return samples


def _chains(samples: list[Sample], random: Random) -> list[Sample]:
    """Pairs and short chains around the ops that were not picked for blocking. No verdict chooses among them."""
    from conformance.onnx_chains import chained

    plain = [sample for sample in samples if sample.family.startswith(("blind", "keeps"))]
    random.shuffle(plain)
    chains = []
    for sample in plain:
        if found := chained(sample.model, random):
            layout, model = found
            chains.append(Sample(f"chain: {layout}", sample.op, model))
    return chains


def models_of(registry: Registry) -> ModuleType:
    return import_module(f"conformance.{registry.framework}_models")


def conditions(registry: Registry, op: str) -> list[Guard]:
    guards = (guard for handler in registry.handlers.get(op, ()) if not handler.domain for guard in handler.guards)
    return [guard for guard in guards if is_readable(guard) and not is_kernel_check(guard)]


def _distinct(samples: Iterable[Sample], taken: list[Sample]) -> Iterator[Sample]:
    seen = {repr(sample.model) for sample in taken}
    for sample in samples:
        if (key := repr(sample.model)) not in seen:
            seen.add(key)
            yield sample


def _search_each(converter: str, ops: list[str], seed: int) -> Iterator[Found]:
    """In a child process, since a kernel may abort or hang on operands that make no sense. Another walk follows."""
    pending = [(op, seed) for op in reversed(ops)]
    while pending:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
            try:
                while pending:
                    op, walk = pending.pop()
                    yield worker.submit(_search, converter, op, walk).result()
            except BrokenProcessPool:
                if walk + 1 < seed + WALKS_PER_OP:
                    pending.append((op, walk + 1))


def _search(converter: str, op: str, seed: int) -> Found:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        return _Search(converter, op, Random(f"{converter} {op} {seed}"), Path(folder)).run()


class _Search:
    """A random walk from the op's seeds. A step that breaks a condition gives a pair of models."""

    def __init__(self, converter: str, op: str, random: Random, folder: Path) -> None:
        self.converter, self.op, self.random = converter, op, random
        self.registry = Choice(converter).registry()
        self.models = models_of(self.registry)
        self.path = folder / f"model{self.models.SUFFIX}"
        self.kept: list[tuple[Case, Built]] = []
        # By condition. The last of the three is the twin that keeps it.
        self.broken: dict[str, tuple[Case, Built, Built | None]] = {}
        self.valid: list[tuple[Case, Built]] = []

    def run(self) -> Found:
        seeds = list(self.models.seeds(self.op, self.registry))
        self.random.shuffle(seeds)
        if not self.registry.supports(self.op):
            first = next(((case, model) for case in seeds[:4] if (model := self._build(case))), None)
            return (
                {"no handler": [self._group("no handler", first[1])], "hidden": self._hidden(first[0])} if first else {}
            )
        guards = conditions(self.registry, self.op)
        for case in seeds:
            self._visit(case, None)
            if len(self.kept) > 2 * len(guards):
                break
        changes = Changes(self.random, self.models.opsets(self.op, self.registry), _words(guards))
        for _ in range(min(TRIES_PER_OP + TRIES_PER_GUARD * len({guard.source for guard in guards}), MAX_TRIES)):
            if self.kept:
                case, model = self.random.choice(self.kept)
                self._visit(changes.apply(case), model)
            elif seeds:  # none is both valid and accepted, but a change may make it so
                self._visit(changes.apply(self.random.choice([case for case, _ in self.valid] or seeds)), None)
        broken = self.random.sample(list(self.broken.items()), len(self.broken))
        return {
            "condition": [
                self._group(f"breaks {at}", model) + self._group(f"keeps {at}", twin) for at, (_, model, twin) in broken
            ],
            "blind": [self._group("blind", model) for _, model in self.valid[:-4:-1]],
            "hidden": self._hidden(broken[0][1][0]) if broken else [],
        }

    def _visit(self, case: Case, twin: Built | None) -> None:
        if not (model := self._build(case)):
            return
        self.valid.append((case, model))
        self.path.write_bytes(model.content)
        options = {key: model.options.get(key) for key in ("opset", "inputs", "outputs")}
        (report,) = scan(self.path, converter=self.converter, **options).models
        violated = [f for f in report.findings if f.status == "violated" and f.op == self.op and f.source]
        for finding in violated[:1]:
            assert finding.source
            place = f"{Path(finding.source.path).name}:{finding.source.line}"
            if place not in self.broken or not self.broken[place][2]:
                self.broken[place] = case, model, twin
        if not violated:
            self.kept.append((case, model))

    def _hidden(self, case: Case) -> list[Group]:
        """A node that would block, where the converter may never meet it."""
        family, hidden = self.random.choices([("folded", case.folded()), ("dead", case._replace(dead=True))], [3, 1])[0]
        return [self._group(family, self._build(hidden))]

    def _group(self, family: str, model: Built | None) -> Group:
        return (Sample(family, self.op, model),) if model else ()

    def _build(self, case: Case) -> Built | None:
        signal.alarm(SECONDS_PER_MODEL)
        try:
            model: Built = self.models.build(case)
        except Exception:  # the frameworks refuse an invalid node with errors of every class
            return None
        finally:
            signal.alarm(0)
        return model


def _words(guards: list[Guard]) -> list[str]:
    """The texts that the conditions compare with, as values for string attributes."""
    terms = (term for guard in guards for part in (guard.reached, guard.fails) for term in parse(part).walk())
    compared = (term for term in terms if term.head in ("==", "!=", "in", "not in"))
    about_attributes = (term for term in compared if any(part.head == "attr" for part in term.args[0].walk()))
    return sorted(
        {part.data for term in about_attributes for part in term.args[1].walk() if isinstance(part.data, str)}
    )
