"""hermes-webui has profiles. To it, a home is the one profile `default`."""

from typing import Any

from cron.support.errors import Refusal

PROFILE = "default"
IN_EVERY_JOB = {"profile": None}
IN_LISTED_JOB = {"owner_profile": PROFILE, "read_only": False}


def without_profile(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("profile") not in (None, "", PROFILE):
        raise Refusal(
            "wakegate has no profiles. Leave `profile` out, or use another home.", field="profile"
        )
    return {key: value for key, value in given.items() if key not in IN_EVERY_JOB | IN_LISTED_JOB}
