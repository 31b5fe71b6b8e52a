"""The best repair for a look: candidates from code or from a model, each put to the same test."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from cron.definition.spec import JobSpec
from cron.definition.validate import convert
from cron.formats import Document, FilterError
from cron.formats.reader import check_reading
from cron.formats.renames import split_rules
from cron.monitor.fields import field_names
from cron.monitor.rules import Rules
from cron.records.repair import Repair, Selectors
from cron.repair.candidate import Candidate, Found
from cron.repair.columns import UNNAMED, column_candidates
from cron.repair.empty import html_list, json_list
from cron.repair.html_selectors import html_candidates, html_flaw, is_in_place
from cron.repair.json_paths import json_candidates, json_flaw
from cron.repair.page import Page
from cron.repair.proof import Proof, Reading, prove
from cron.repair.question import question_for
from cron.repair.signs import is_table
from cron.support.errors import Refusal
from cron.support.units import counted


def search(
    spec: JobSpec, good: Sequence[Document], look: Sequence[Document], given: Iterable[Candidate]
) -> Found:
    """`good` is the last look that the job's options could read. `given` are tried too."""
    with suppress(FilterError, RecursionError):
        trial = _Trial(spec, good, look)
        if trial.was_empty:
            return Found(trial.untested())
        if trial.is_broken:
            return trial.best([*trial.candidates(), *given])
    return Found()


class _Trial:
    def __init__(self, spec: JobSpec, good: Sequence[Document], look: Sequence[Document]) -> None:
        self._spec, self._rules, self._look = spec, Rules(spec), look
        self._old, self._known = Selectors.of(spec), Reading.of(self._rules, good)
        # One page shows the design of them all. The test reads every one.
        read = [each for each in look if not each.error]
        pairs = ((o, n) for n in read for o in good if o.origin == n.origin and not o.error)
        if not (pair := next(pairs, None)):
            raise FilterError("There is no page to compare.")
        self._documents = pair

    @cached_property
    def _pages(self) -> tuple[Page, Page]:
        return Page(self._spec, self._documents[0]), Page(self._spec, self._documents[1])

    @cached_property
    def _as_it_is(self) -> Proof:
        """A figure that has moved where it stands is no sign of a break."""
        names = (name.rpartition(".")[2] for name in field_names(self._known.items))
        return self._proof(Candidate(self._old, frozenset(names)))

    @property
    def was_empty(self) -> bool:
        return not (self._known.items or self._known.text)

    def untested(self) -> Repair | None:
        if not self._spec.has_items or is_table(self._spec) or self._read(self._old).items:
            return None
        if path := self._spec.monitor_json:
            new = json_list(path, *self._documents)
        else:
            new = html_list(self._old, *self._pages)
        if not new or new == self._old:
            return None
        evidence = f"that gives {counted(len(self._read(new).items), 'item')} now"
        return Repair(self._old, new, evidence, "the list was empty, so no known value can test it")

    @property
    def is_broken(self) -> bool:
        """What has only changed where it stands is news."""
        if self._known.items and not self._as_it_is.is_whole:
            return True
        return not (self._is_in_place if self._spec.monitor_css else self._known.items)

    @property
    def _is_in_place(self) -> bool:
        return is_in_place(self._old, *self._pages)

    def candidates(self) -> Iterator[Candidate]:
        if path := self._spec.monitor_json:
            return json_candidates(path, *self._documents)
        if self._spec.monitor_css:
            return html_candidates(self._old, self._known, *self._pages, self._columns)
        return self._columns(None, {})

    def _columns(self, css: str | None, headings: Mapping[str, str]) -> Iterator[Candidate]:
        given = self._old.monitor_field
        found = self._read(Selectors(css, split_rules(given)[1])).items
        return column_candidates(Selectors(css, given), self._known.items, found, headings)

    def _read(self, selectors: Selectors) -> Reading:
        """Nothing, if they do not fit the look."""
        try:
            check_reading(convert(selectors.options, JobSpec))  # which bounds their lengths
            return Reading.of(Rules(selectors.given_to(self._spec)), self._look)
        except (FilterError, Refusal):
            return Reading()

    def best(self, candidates: list[Candidate]) -> Found:
        repairs = []
        for candidate in dict.fromkeys(candidates):
            proof, new = self._proof(candidate), candidate.selectors
            if proof.score > self._as_it_is.score + 0.01 and new != self._old:
                flaw = self._flaw_of_place(new) or proof.flaw or candidate.flaw
                repair = Repair(self._old, new, proof.evidence, flaw, candidate.by_model)
                repairs.append((not flaw, proof.score, repair))
        best = max(repairs, key=lambda each: each[:2])[2] if repairs else None
        if (best and not best.flaw) or not self._as_it_is.flaw or is_table(self._spec):
            return Found(best)
        pages = None if self._spec.monitor_json else self._pages
        return Found(
            best,
            question_for(
                self._old, best.new if best else None, self._known, self._documents[1], pages
            ),
        )

    def _proof(self, candidate: Candidate) -> Proof:
        found, labelled = self._read(candidate.selectors), candidate.labelled
        if not self._spec.monitor_json:  # Any other field has its name from a table's header.
            ruled = {each.partition("=")[0].strip() for each in candidate.selectors.monitor_field}
            labelled |= {n for n in field_names(found.items) if not UNNAMED.fullmatch(n)} - ruled
        return prove(self._rules, self._known, found, labelled)

    def _flaw_of_place(self, new: Selectors) -> str:
        if self._spec.monitor_json:
            return json_flaw(self._old, new, *self._documents, is_list=self._spec.has_items)
        if not self._spec.monitor_css:
            return ""
        if flaw := html_flaw(self._old, new, *self._pages):
            return flaw
        olds, news = (
            {n.mem_id for n in self._pages[1].select(s.monitor_css)} for s in (self._old, new)
        )
        has_moved = not (news <= olds or self._as_it_is.score) and self._is_in_place
        return "the old list is still there, with other items" if has_moved else ""
