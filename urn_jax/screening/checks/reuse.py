"""Panels, or parts of them, that appear twice: in the inputs of a run, or in earlier work."""

import collections
import functools
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from urn_jax.core.boxes import Box
from urn_jax.core.spool import Spool
from urn_jax.documents.figures import is_document
from urn_jax.matching.exhibits import Description, Exhibit
from urn_jax.matching.pairs import match
from urn_jax.matching.shortlist import shortlist
from urn_jax.panels.finder import Panel
from urn_jax.retrieval.archive import Archive
from urn_jax.retrieval.index.reader import Index
from urn_jax.screening import declared
from urn_jax.screening.check import Check, Setup
from urn_jax.screening.findings import Location, Outcome
from urn_jax.screening.furniture import is_furniture
from urn_jax.screening.pages import SplitPage
from urn_jax.screening.repeats.copies import Copy, is_matchable
from urn_jax.screening.repeats.links import Link, Reuse, findings

T = TypeVar("T")
U = TypeVar("U")

# Panels that the threads have in hand at once. A cancelled run waits for no more than these.
_BATCH = 16
# Two boxes of one figure that share this much of the smaller hold the same pixels as a matter of
# course.
_OVERLAPPING = 0.02


class _Seen(NamedTuple):
    """`number` is its turn in the run."""

    number: int
    copy: Copy
    description: Description

    def exhibit(self) -> Exhibit:
        return self.copy.exhibit(self.description)


def _without_furniture(twins: Sequence[_Seen]) -> list[_Seen]:
    showings = [seen.copy.showing for seen in twins]
    return [seen for seen in twins if not is_furniture(seen.copy.showing, showings)]


def _overlap(a: Copy, b: Copy) -> bool:
    in_one = a.location[:3] == b.location[:3]
    return in_one and (a.box & b.box).area > _OVERLAPPING * min(a.box.area, b.box.area)


def _links_to(one: _Seen, others: Sequence[_Seen]) -> Iterator[Link]:
    """Each link leads from the earlier of its panels in the run."""
    exhibit = one.exhibit()
    for other in (other for other in others if not _overlap(one.copy, other.copy)):
        for found in match(exhibit, other.exhibit())[:1]:
            if found.alike:
                yield Link.of(one.copy, other.copy, found, reverse=other.number < one.number)


class ReuseCheck(Check):
    """Matches each panel with itself, with every other, and with an index if there is one.

    The panels wait in a temporary file that has no name, and so cannot outlive the process.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        enter = setup.cleanup.enter_context
        self._spool = Spool(enter(tempfile.TemporaryFile(dir=setup.scratch)))  # noqa: SIM115
        self._archive = Archive(enter(Index(setup.index))) if setup.index else None
        self._pool = enter(ThreadPoolExecutor(os.cpu_count()))
        self._copies: list[Copy] = []

    def page(self, page: SplitPage) -> Sequence[Outcome]:
        for figure in page.figures:
            # An image file is compared even if no panel is found in it.
            whole = [] if is_document(page.path) else [Panel(Box.around(figure.pixels), "unknown")]
            for box, kind in figure.panels or whole:
                pixels = box.of(figure.pixels)
                if is_matchable(pixels) and declared.is_shown(figure.source, box):
                    place = figure.at(box), figure.source.label
                    self._copies.append(Copy.kept(self._spool, *place, kind, pixels))
        return ()

    def finish(self) -> Iterator[Reuse]:
        # Each thread has a panel of its own, so BLAS's threads would only collide. The shortlist
        # is made while they wait, and keeps FAISS's.
        with threadpool_limits(1, "blas"):
            links = list(self._links())
        yield from findings(links)

    def _links(self) -> Iterator[Link]:
        twins, clones = collections.defaultdict(list), {}
        for seen, own in self._map(self._described, enumerate(self._copies), len(self._copies)):
            twins[seen.description.identity.digest].append(seen)
            clones[seen.number] = own
        # In the order of their digests, a pair is matched the same way round in any run.
        groups = list(filter(None, (_without_furniture(twins[d]) for d in sorted(twins))))
        firsts = [group[0] for group in groups]

        def linked(task: tuple[list[_Seen], list[int]]) -> list[Link]:
            (first, *rest), earlier = task
            others = rest + [firsts[number] for number in earlier]
            return [*clones[first.number], *_links_to(first, others), *self._earlier(first)]

        tasks = zip(groups, shortlist([seen.description for seen in firsts]), strict=True)
        links = itertools.chain.from_iterable(self._map(linked, tasks, len(groups)))
        turns = {copy: number for number, copy in enumerate(self._copies)}
        yield from sorted(links, key=lambda link: (turns[link.here], turns.get(link.there, -1)))

    @staticmethod
    def _described(task: tuple[int, Copy]) -> tuple[_Seen, list[Link]]:
        """A panel's description, and the clones within it."""
        number, copy = task
        exhibit = copy.exhibit()
        clones = [Link.of(copy, copy, found) for found in match(exhibit, exhibit) if found.alike]
        return _Seen(number, copy, exhibit.description), clones

    def _earlier(self, seen: _Seen) -> Iterator[Link]:
        if archive := self._archive:
            for entry, found in archive.matches(seen.exhibit(), seen.copy.location.path):
                pixels = functools.partial(archive.index.pixels, entry)
                source = Copy(Location(*archive.index.origin(entry)), None, seen.copy.kind, pixels)
                yield Link.of(seen.copy, source, found)

    def _map(self, work: Callable[[T], U], tasks: Iterable[T], total: int) -> Iterable[U]:
        """In order, on all cores, and with progress shown."""
        waiting = iter(tasks)
        batches = iter(lambda: list(itertools.islice(waiting, _BATCH)), [])
        done = itertools.chain.from_iterable(self._pool.map(work, batch) for batch in batches)
        return self.setup.progress(done, total)
