"""Every row of the table of schedules."""

from datetime import datetime

import msgspec
import pytest

from cron.schedule import display, find_zone, parse_moment, parse_schedule, upcoming, zone_of
from cron.support.errors import Refusal
from tests.support.cases import cases

# What the message must say, for each of the table's reasons.
CAUSES = {
    "zero interval": "shortest interval is 1s",
    "no such time": "no such time",
    "would run hourly; suggest every 90m": "once every hour.*every 90m",
    "never happens": "never happens",
    "six fields: dialects disagree on where the seconds go": "has 6. Dialects disagree",
    "day and month are ambiguous": "day and month is ambiguous",
    "once or daily is ambiguous": "once or daily",
    "in the past": "in the past",
    "too large": "too large",
    "list the accepted forms": "accepted forms",
}
RETYPED = [str, str.upper, str.lower, lambda text: f"\ufeff {text.replace(' ', '  ')}\r\n"]


@pytest.mark.parametrize("row", cases("schedules"), ids=lambda row: row["text"])
def test_row_however_it_is_typed(row):
    zone = find_zone(row["tz"])
    now = parse_moment(row["from"], zone, 0)
    for text in (retype(row["text"]) for retype in RETYPED):
        if "refuse" in row:
            with pytest.raises(Refusal, match=CAUSES[row["refuse"]]):
                parse_schedule(text, zone, now)
            continue
        schedule, warnings = parse_schedule(text, zone, now)
        slots = upcoming(schedule, zone, now, 3 if row["kind"] == "once" else len(row["next"]))
        shown_in = zone_of(schedule, zone)
        assert msgspec.to_builtins(schedule)["kind"] == row["kind"]
        assert [datetime.fromtimestamp(s, shown_in).isoformat() for s in slots] == row["next"]
        assert bool(warnings) == ("warns" in row)
        if "display" in row:
            assert display(schedule) == row["display"]
        assert parse_schedule(display(schedule), find_zone("Asia/Tokyo"), now).schedule == schedule
