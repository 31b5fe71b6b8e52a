"""Commands that set a watch up from a sentence."""

import os
import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable

from cron.support.text import clip, one_line
from cron.support.units import counted, dollars, meeting
from gateway.cli import screen
from gateway.cli.command import JOB, Result, UsageError, arg, command, switch
from gateway.cli.commands.jobs.manage import PAUSED, PAUSED_REASON, pause_fields, show_saved
from gateway.cli.commands.runs.explain import show_dropped, show_flags
from gateway.cli.flags import JobFlags, fields_given, option_table
from gateway.cli.one_liner import COMMAND, with_command
from gateway.service.client import Client, Json

# A fetch, three answers of a slow model, and a backtest.
SETUP_TIMEOUT = 1500.0
_ROWS, _COLUMNS, _CELL, _LISTS, _MESSAGE = 6, 4, 32, 8, 400
_WISH = arg("wish", metavar="WISH", nargs="?", help="what you want to hear about, in a sentence")
_CHOICES = (
    switch("--yes", "save it without asking"),
    switch("--dry-run", "show it, and save nothing"),
    switch("--no-model", "choose the flags without asking a model"),
)


@command(
    "watch",
    'watch https://example.com/outages.json "Tell me when one reaches 1,000 customers" --every 5m\n'
    'watch "Tell me when the Mill Lane bridge reopens"\n'
    "watch https://example.com/news --message '{finding}' --deliver telegram --yes",
    arg("url", metavar="URL", nargs="?", help="a page, feed, API, file or folder; none to search"),
    _WISH,
    arg("--every", metavar="TIME", help="how often to look; default: 15m, or 6h for a search"),
    arg("--list", metavar="N", type=int, help="watch this one of the lists that it shows"),
    *_CHOICES,
    PAUSED,
    PAUSED_REASON,
    COMMAND,
    JobFlags(),
    manages_jobs=True,
)
def watch(client: Client, args: Namespace) -> Result:
    """Fetch a source, find its items, and create a job that watches them."""
    _check_choices(args)
    given = _source_and_wish(args) | {"list": args.list, "ask_model": not args.no_model}
    if args.every and "schedule" in given:
        raise UsageError("Give --every or --schedule, not both.")
    if args.every:
        given["schedule"] = f"every {args.every.strip().removeprefix('every ')}"
    client.timeout = SETUP_TIMEOUT
    found = client.post("/api/crons/watch", **given)
    while (answer := _answer(args, found, "Create the job?")) == "feed":
        given |= {"url": found["feeds"][0]["url"], "list": None}
        found = client.post("/api/crons/watch", **given)
    told = found["warnings"]
    if answer == "no":
        return _result(args, found, told, lambda: _not_saved(args, "No job was created."))
    with with_command(client.home, args, found["fields"]) as fields:
        created = client.post("/api/crons/create", **fields, **pause_fields(args))
    if not created["job"]["paused"]:  # so that what changes before its first slot is news
        client.post("/api/crons/run", job_id=created["job"]["id"])
    found |= created | {"warnings": [*dict.fromkeys(found["warnings"] + created["warnings"])]}
    return _result(args, found, told, lambda: show_saved("\nCreated", found))


@command(
    "cron tune",
    'cron tune outages "Only those that reach 1,000 customers"',
    JOB,
    _WISH,
    *_CHOICES,
    manages_jobs=True,
)
def tune(client: Client, args: Namespace) -> Result:
    """Choose a job's filters from a wish, or from its prompt, and replay its history with them."""
    _check_choices(args)
    client.timeout = SETUP_TIMEOUT
    given = {"job_id": args.job, "wish": args.wish, "ask_model": not args.no_model}
    found = client.post("/api/crons/tune", **given)
    if not found["fields"]:
        return Result(found, lambda data: screen.say("The job's filters would stay as they are."))
    told = found["warnings"]
    if _answer(args, found, "Save these filters?") == "no":
        return _result(args, found, told, lambda: _not_saved(args, "Nothing was changed."))
    saved = client.post("/api/crons/update", job_id=found["job_id"], **found["fields"])
    found |= {"applied": True, "warnings": told + saved["warnings"]}
    return _result(args, found, told, lambda: screen.say("The filters are saved.", "green"))


def _result(args: Namespace, data: Json, told: list[str], show: Callable[[], None]) -> Result:
    """The warnings that came before the question are not said again."""
    fresh = [text for text in data["warnings"] if args.json or text not in told]
    return Result(data | {"warnings": fresh}, lambda data: show())


def _check_choices(args: Namespace) -> None:
    if args.yes and args.dry_run:
        raise UsageError("Give --yes or --dry-run, not both.")


def _source_and_wish(args: Namespace) -> Json:
    """With a flag for the source, such as --monitor-command, a lone argument is the wish."""
    fields = fields_given(args)
    if any(option.get("is_source") and option["name"] in fields for option in option_table()):
        if args.wish:
            raise UsageError("The source was given twice. Give URL or a flag for it, not both.")
        return fields | {"wish": args.url}
    if not args.url:
        raise UsageError("Give the URL to watch. See `wakegate watch --help`.")
    path = os.path.expanduser(args.url)
    if "://" not in path and (os.path.exists(path) or path.startswith(("/", "./", "../"))):
        is_folder = os.path.isdir(path) and not fields.get("run_on")
        whole = os.path.abspath(path) + "/" * (is_folder or path.endswith("/"))
        return fields | {"monitor_path": whole, "wish": args.wish}
    if " " in args.url.strip() and not (args.wish or re.match(r"\S+[./]\S", args.url)):
        return fields | {"wish": args.url}  # A sentence alone is searched for.
    return fields | {"url": args.url, "wish": args.wish}


def _answer(args: Namespace, found: Json, question: str) -> str:
    """Shows what was found, and gives yes, no or feed. With nobody to ask, only --yes is a yes."""
    if not args.json:
        (_show_tuning if "backtest" in found else show_watch)(found)
        for warning in found["warnings"]:
            screen.warn(warning)
    if args.yes or args.dry_run or args.json or not sys.stdin.isatty():
        return "yes" if args.yes else "no"
    choices = "y/N, or f for its feed" if found.get("feeds") else "y/N"
    typed = screen.ask(f"{question} [{choices}]")
    if typed in ("f", "feed") and found.get("feeds"):
        return "feed"
    return "yes" if typed in ("y", "yes") else "no"


def _not_saved(args: Namespace, what: str) -> None:
    was_asked = args.dry_run or sys.stdin.isatty()
    screen.say(f"\n{what}" + ("" if was_asked else " --yes saves it without asking."))


def show_watch(found: Json) -> None:
    chosen, cost, fields = found["lists"][found["list"] - 1], found["cost"], found["fields"]
    _show_items(chosen["name"], found["preview"], has_condition=bool(fields.get("when")))
    wakes = "free: no model is called" if cost["provider"] in (None, "relay") else _price(cost)
    message = clip(found["message"], _MESSAGE)
    if message and not found["preview"]["matching"]:
        message = f"Nothing matches now, so this is only its form:\n{message}"
    screen.say()
    screen.fields(
        [
            ("Job", f"{fields['name']}, {fields['schedule']}"),
            ("Flags", shlex.join(found["flags"]) or "none: any change counts"),
            ("Chosen by", _chooser(found)),
            *_coverage(found),
            ("A message", message),
            ("A wake", wakes),
            ("Its lists", _lists(found)),
            (
                "It has a feed",
                "\n".join(f"wakegate watch {shlex.quote(f['url'])}" for f in found["feeds"]),
            ),
        ]
    )


def _lists(found: Json) -> str:
    """Of many, the likeliest and the last two, which hold the whole source."""
    lines = [
        f"--list {each['number']}  {one_line(each['name'], 60)} ({each['count']:,})"
        + ", chosen" * (each["number"] == found["list"])
        for each in found["lists"]
    ]
    if len(lines) > _LISTS:
        lines[_LISTS - 3 : -2] = [f"… --json shows {_LISTS - 2} to {len(lines) - 2}"]
    return "\n".join(lines) if lines[1:] else ""


def _show_tuning(found: Json) -> None:
    _show_items(found["name"], found["preview"], has_condition=bool(found["fields"].get("when")))
    screen.say(f"\nChosen by {_chooser(found)}:")
    show_flags(found["job_id"], found["flags"])
    screen.fields(_coverage(found))
    screen.say(found["backtest"]["summary"], "bold")
    show_dropped(found["backtest"], show_all=False)


def _coverage(found: Json) -> list[tuple[str, str]]:
    parts = found["coverage"]
    judged = parts["judged"] and f"{parts['judged']} (a model call for each change)"
    named = {"Free check": parts["free"], "Judged": judged, "Not covered": parts["uncovered"]}
    return [(name, text) for name, text in named.items() if text]


def _chooser(found: Json) -> str:
    calls, usd = found["cost"]["setup_calls"], found["cost"]["setup_usd"]
    who = {"model": "the model", "rules": "rules, with no model", "you": "you"}[found["chosen_by"]]
    return who + (f" ({counted(calls, 'model call')}, {dollars(usd)})" if calls else "")


def _price(cost: Json) -> str:
    if cost["wake_usd"] is None:
        return f"calls {cost['model'] or cost['provider']}, at an unknown price"
    most = f"{dollars(cost['most_usd_a_month'])} a month if every tick had news"
    return f"about {dollars(cost['wake_usd'])} with {cost['model'] or cost['provider']}; {most}"


def _show_items(name: str, preview: Json, *, has_condition: bool) -> None:
    fields = [field for field in preview["key"] if field != "key"]
    key = ", ".join(fields) or ("their own ids" if preview["key"] else "their whole content")
    count = f": {counted(preview['count'], 'item')}, keyed by {key}" * preview["has_items"]
    matching = f" {meeting(preview['matching'])}{' (*)' * bool(preview['matching'])}."
    screen.say(f"{name}{count}.{matching * has_condition}", "bold")
    rows = preview["rows"][:_ROWS]
    names = _best_columns(preview, rows)
    cells = (
        ["*" * row["matches"]] * has_condition
        + [
            one_line(str(row["fields"].get(n, "")), 100 if len(names) == 1 else _CELL)
            for n in names
        ]
        for row in rows
    )
    if rows and names:
        screen.table([""] * has_condition + [one_line(n, _CELL) for n in names], cells)
    if preview["count"] > len(rows):
        screen.say(f"… and {preview['count'] - len(rows):,} more", "dim")


def _best_columns(preview: Json, rows: list[Json]) -> list[str]:
    """The key, the title, what the flags name, and then the first that differ from row to row."""

    def rank(column: Json) -> int:
        name = column["name"]
        is_title = any(row["title"] and row["fields"].get(name) == row["title"] for row in rows)
        if is_title or name in preview["key"]:
            return 0
        if name in preview["named"] and column["kind"] != "other":
            return 1
        varies = len(column["values"]) > 1 and not name.endswith(("Id", "ID", "_id"))
        return 2 if varies else 3

    kept = {column["name"] for column in sorted(preview["columns"], key=rank)[:_COLUMNS]}
    return [column["name"] for column in preview["columns"] if column["name"] in kept]
