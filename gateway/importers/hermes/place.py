"""Where a Hermes home is. The command loads this, so it imports almost nothing."""

import os
from pathlib import Path

from cron.support.errors import Refusal
from gateway.config.home import Home


def find_home(given: str | None, ours: Home) -> Path:
    """Raises Refusal."""
    named = given or os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"
    root = Path(os.path.abspath(os.path.expanduser(named)))
    if root.parts[-2:] == ("cron", "jobs.json"):
        root = root.parents[1]
    if not os.path.isfile(root / "cron" / "jobs.json"):
        raise Refusal(
            f"There are no Hermes jobs in {root}: it has no cron/jobs.json. Name the Hermes "
            "home, as in `wakegate import hermes ~/.hermes` or `~/.hermes/profiles/NAME`."
        )
    if Path(os.path.realpath(ours.root)).is_relative_to(os.path.realpath(root)):
        raise Refusal(
            f"The wakegate home is within {root}, which an import never changes. "
            "Set WAKEGATE_HOME to a folder outside it."
        )
    return root
