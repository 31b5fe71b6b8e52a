"""What a search tries, and what it gives."""

import msgspec
from msgspec import Struct

from cron.records.conversation import Prompt
from cron.records.repair import Repair, Selectors


class Candidate(Struct, frozen=True):
    """`labelled` are the fields that were found under their old names. A text is the field ''.

    One with a `flaw` rests on a guess, and can only be offered.
    """

    selectors: Selectors
    labelled: frozenset[str] = frozenset()
    by_model: bool = False
    flaw: str = ""


class Question(Struct, frozen=True):
    prompt: Prompt
    is_json: bool

    def candidate(self, reply: str) -> Candidate | None:
        """Whatever else the reply holds is dropped."""
        try:
            given = msgspec.json.decode(
                reply[reply.find("{") : reply.rfind("}") + 1], type=Selectors
            )
        except (msgspec.MsgspecError, RecursionError):
            return None
        if self.is_json:
            found = Selectors(monitor_json=given.monitor_json)
        else:
            found = Selectors(given.monitor_css, given.monitor_field)
        return Candidate(found, by_model=True) if found.monitor_json or found.monitor_css else None


class Found(Struct, frozen=True):
    """A `repair` with no flaw has passed the test. Otherwise a model may be put the `question`."""

    repair: Repair | None = None
    question: Question | None = None
