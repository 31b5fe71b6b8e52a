"""Commands on the items that a job remembers, and on muting them."""

from argparse import Namespace

from cron.support.text import one_line
from cron.support.units import counted
from gateway.cli import screen
from gateway.cli.command import JOB, Result, arg, command
from gateway.service.client import Client, Json

_NO_ITEMS = (
    "This job compares text, not items. `wakegate cron edit` with --monitor-items changes that. "
    "Mails and a log's lines are not kept as items: `wakegate cron output` has what was told."
)
_MUTE_HELP = "item:KEY, field:NAME, or kind: and added, changed or removed"


@command(
    "cron items",
    "cron items outages\ncron items outages --search surrey --matching\ncron items outages 2814123",
    JOB,
    arg("key", metavar="KEY", nargs="?", help="show all of this item, and how it has changed"),
    arg("--search", metavar="WORDS", help="only items that have all these words"),
    arg("--matching", action="store_true", help="only items that meet --when"),
    arg("--gone", action="store_true", help="the items that have left the source"),
    arg("--limit", metavar="N", type=int, default=50, help="how many to list (default: 50)"),
    arg("--offset", metavar="N", type=int, default=0, help="how many to pass over first"),
)
def items(client: Client, args: Namespace) -> Result:
    """List the items that a job has seen, the newest first."""
    wanted = {"q": args.search, "key": args.key, "matching": args.matching or None}
    page = {"gone": args.gone or None, "limit": args.limit, "offset": args.offset}
    found = client.get("/api/crons/items", job_id=args.job, **wanted, **page)
    for item in found["items"] if args.key else ():
        history = client.get("/api/crons/items/history", job_id=args.job, item=item["item"])
        item["changes"] = history["changes"]

    def show(data: Json) -> None:
        if not data["has_items"]:
            screen.say(_NO_ITEMS)
        elif args.key and data["items"]:
            for item in data["items"]:
                _show_item(item)
        else:
            _show_page(data, args.offset)

    return Result(found, show)


def _show_page(data: Json, offset: int) -> None:
    screen.say(f"{counted(data['count'], 'item')}, {data['keyed_by']}.", "bold")
    for name, reading in data["readings"].items():
        screen.say(f"{name}: {reading}", "dim")
    if not (listed := data["items"]):
        screen.say(
            "None fit." if data["count"] else "Each tick of the job lists what it sees here."
        )
        return
    columns = {
        "LIST": [item["list"] for item in listed],
        "KEY": [one_line(item["key"], 40) for item in listed],
        "STATE": [_state(item) for item in listed],
        "TITLE": [one_line(item["title"] or "", 60) for item in listed],
        "FIELDS": [_gist(item) for item in listed],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    screen.table(list(shown), zip(*shown.values(), strict=True))
    if (end := offset + len(listed)) < data["total"]:
        screen.say(f"{data['total'] - end:,} more: add --offset {end}.", "dim")


def _state(item: Json) -> str:
    states = {"gone": item["left_at"], "matches": item["matches"], "muted": item["muted"]}
    return ", ".join(name for name, holds in states.items() if holds)


def _gist(item: Json) -> str:
    said = (None, "", item["title"], item["key"])
    fields = ((n, v) for n, v in item["fields"].items() if v not in said and str(v) != item["key"])
    return "; ".join(f"{name}: {one_line(str(value), 60)}" for name, value in fields)


def _show_item(item: Json) -> None:
    screen.say(item["title"] or item["key"], "bold")
    times = (("first seen", item["first_seen_at"]), ("left", item["left_at"]))
    about = [(name, item[name]) for name in ("key", "list", "origin", "link")]
    about += [("also seen at", ", ".join(item["also_in"]))]
    about += [("state", _state(item)), *((label, screen.moment(at)) for label, at in times)]
    screen.fields(
        [*about, *((one_line(n, 40), v) for n, v in item["fields"].items() if (n, v) not in about)]
    )
    if item["changes"]:
        screen.say()
        rows = [
            (screen.moment(c["at"]), c["kind"], c["hidden"], _moves(c)) for c in item["changes"]
        ]
        screen.table(("TIME", "CHANGE", "HIDDEN BY", "FIELDS"), rows)


def _moves(change: Json) -> str:
    moved = (
        f
        for f in change["fields"]
        if change["kind"] == "changed" or None not in (f["old"], f["new"])
    )
    return "; ".join(f"{field['name']}: {field['old']} → {field['new']}" for field in moved)


@command(
    "cron mute",
    "cron mute stories\ncron mute stories field:points kind:removed",
    JOB,
    arg("mute", metavar="WHAT", nargs="*", help=f"{_MUTE_HELP}; with none, show the choices"),
    manages_jobs=True,
)
def mute(client: Client, args: Namespace) -> Result:
    """Stop an item, a field or a kind of change from waking a job."""
    if args.mute:
        return Result(client.post("/api/crons/mute", job_id=args.job, mute=args.mute), _show_muted)

    def show(data: Json) -> None:
        news = f"{counted(data['changes'], 'change')} in {counted(data['wakes'], 'tick')}"
        screen.say(f"News in the last {counted(data['days'], 'day')}: {news}.", "bold")
        for title, mutes in (("MUTED", data["muted"]), ("COULD MUTE", data["offers"])):
            if mutes:
                screen.say()
                rows = [(m["mute"], m["changes"], m["wakes"], m["label"]) for m in mutes]
                screen.table((title, "CHANGES", "WAKES", "WHAT"), rows)

    return Result(client.get("/api/crons/mutes", job_id=args.job), show)


@command(
    "cron unmute",
    "cron unmute stories field:points",
    JOB,
    arg("mute", metavar="WHAT", nargs="+", help=_MUTE_HELP),
    manages_jobs=True,
)
def unmute(client: Client, args: Namespace) -> Result:
    """Take a mute off a job."""
    return Result(client.post("/api/crons/unmute", job_id=args.job, mute=args.mute), _show_muted)


def _show_muted(data: Json) -> None:
    screen.say(f"Muted in '{data['job']['name']}': {', '.join(data['job']['mute']) or 'nothing'}.")
