"""Numbers, dates, versions and yes or no, read as their column writes them. Pure."""

from cron.values.column import check_locale, describe, learn
from cron.values.date import Span, dates
from cron.values.notation import Notation
from cron.values.numeric import currency_in, first_amount, number, numbers
from cron.values.switch import answer_in, yes_no
from cron.values.versions import is_plainly_version, version

__all__ = [
    "Notation",
    "Span",
    "answer_in",
    "check_locale",
    "currency_in",
    "dates",
    "describe",
    "first_amount",
    "is_plainly_version",
    "learn",
    "number",
    "numbers",
    "version",
    "yes_no",
]
