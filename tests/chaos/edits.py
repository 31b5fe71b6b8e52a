"""A list that keeps growing, under a job whose condition, selector and URL keep being edited."""

JOB = "edited"
_STEP = 100


class EditedList:
    """The limit only rises, so each item comes to match once: as it arrives, or by an edit."""

    def __init__(self, rig, site, file, chance):
        self._rig, self._url, self._file, self._chance = rig, f"{site.url}/{JOB}", file, chance
        self._prices, self._unmatched, self._limit = {"Too dear": 10**9}, [], _STEP
        self._edits, self._unsent = 0, None
        self._write()

    @property
    def fields(self):
        return {
            "monitor_url": self._url,
            "monitor_css": "li.flat",
            "monitor_items": True,
            "monitor_field": ["name=h3", "price=b"],
            "when": f"price < {self._limit}",
            "message": "{full}",
        }

    def add(self, tag):
        """Returns the tags that have come to match."""
        self._prices[tag] = self._limit + self._chance.randrange(-_STEP, 2 * _STEP)
        self._unmatched.append(tag)
        self._write()
        return self._matched()

    def edit(self):
        """As `add`. An edit that got no answer is sent again before any other."""
        self._edits += not self._unsent
        urls = [f"{self._url}?v={self._edits}", *[f"{self._url}-too"] * (self._edits % 2)]
        self._unsent = self._unsent or self._chance.choice(
            [
                {"when": f"price < {self._limit + _STEP}"},
                {"monitor_css": self._chance.choice(["li.flat", "li.home", "ul > li"])},
                {"monitor_url": urls},
            ]
        )
        if self._rig.ask("POST", "/api/crons/update", job_id=JOB, **self._unsent):
            self._limit += _STEP * ("when" in self._unsent)
            self._unsent = None
        return self._matched()

    def _matched(self):
        matched = [tag for tag in self._unmatched if self._prices[tag] < self._limit]
        self._unmatched = [tag for tag in self._unmatched if tag not in matched]
        return matched

    def _write(self):
        card = "<li class='flat home'><h3>{}</h3><b>{}</b></li>".format
        other = self._file.with_name(f"{JOB}-too")
        for file, prices in ((self._file, self._prices), (other, {"Elsewhere": 10**9})):
            draft = file.with_suffix(".new")
            draft.write_text(f"<ul>{''.join(card(*each) for each in prices.items())}</ul>")
            draft.replace(file)
