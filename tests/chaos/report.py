"""What a part found, as Markdown."""

from dataclasses import dataclass, field

_EXAMPLES = 5


@dataclass
class Report:
    """`verdicts` has each guarantee that was checked, with every way in which it was broken."""

    title: str
    lead: str = ""
    table: list = field(default_factory=list)
    verdicts: dict = field(default_factory=dict)

    @property
    def broken(self):
        return {promise: breaches for promise, breaches in self.verdicts.items() if breaches}

    def markdown(self):
        rows = ["| " + " | ".join(map(_cell, row)) + " |" for row in self.table]
        if rows:
            rows.insert(1, "|---" * len(self.table[0]) + "|")
        lines = []
        for promise, breaches in self.verdicts.items():
            verdict = f"**BROKEN** ({len(breaches)})" if breaches else "held"
            lines.append(f"- {promise}: {verdict}")
            lines += [f"  - {' '.join(breach.split())[:600]}" for breach in breaches[:_EXAMPLES]]
        parts = (f"### {self.title}", self.lead, "\n".join(rows), "\n".join(lines))
        return "\n\n".join(filter(None, parts)) + "\n"


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.1f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
