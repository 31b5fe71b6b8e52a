"""A job's definition. Each option is declared once, for the CLI, API, files and panel.

Those of a source or a format are in its own file, and the rest are here.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, defstruct

from cron.definition.declare import Count, Declared, LongText, Text, Texts, defaults_of, option
from cron.formats.kinds import FORMATS, format_of
from cron.sources.kinds import SOURCES, source_of
from cron.support.units import DAY, HOUR, MIB, MINUTE, Duration

OnEmpty = Literal["wake", "skip"]
Silence = Literal["loose", "exact", "never"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class CoreOptions(Declared, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """None means "not set": the option is off, or follows the config."""

    name: Annotated[
        Annotated[str, Meta(max_length=200)], option("job", "a unique name", "NAME")
    ] = ""
    schedule: Annotated[
        Text, option("job", "'every 30m', '0 9 * * 1-5', 'in 2h' or 'manual'", "SCHEDULE")
    ] = ""
    prompt: Annotated[LongText, option("job", "what the model is asked on a wake", "PROMPT")] = ""
    tags: Annotated[Texts, option("job", "a group that it is in", "TAG", commas=True)] = ()
    tz: Annotated[Text | None, option("job", "the job's zone, such as Europe/Berlin", "ZONE")] = (
        None
    )
    repeat: Annotated[Count | None, option("job", "stop after N scheduled runs", "N")] = None
    max_reports: Annotated[Count | None, option("job", "stop after N reports", "N")] = None
    catch_up: Annotated[
        Literal["once", "skip"], option("job", "after downtime, run once or not at all")
    ] = "once"
    jitter: Annotated[
        Duration | None, option("job", "shift every slot by a stable offset up to this", "TIME")
    ] = None
    hook_secret_env: Annotated[
        Text | None, option("job", "accept POST /hooks/JOB, signed with this variable", "NAME")
    ] = None
    run_on: Annotated[
        Text | None, option("job", "read its source and run its scripts on these workers", "POOL")
    ] = None

    after: Annotated[Texts, option("trigger", "run when that job has reported", "JOB")] = ()
    after_failure: Annotated[Texts, option("trigger", "run when that job has failed", "JOB")] = ()
    heartbeat: Annotated[
        str | None, option("trigger", "expect a ping this often, or on this schedule", "WHEN")
    ] = None
    grace: Annotated[
        Duration | None, option("trigger", "how late a heartbeat's ping may be", "TIME")
    ] = None

    script: Annotated[
        Text | None, option("script", "a file in scripts/ that decides whether to wake", "FILE")
    ] = None
    no_agent: Annotated[
        bool, option("script", "call no model: the script's output is the message")
    ] = False
    interpreter: Annotated[
        Text | None, option("script", "run scripts with this program", "PROGRAM")
    ] = None
    workdir: Annotated[
        Text | None, option("script", "where scripts and tools work", "DIR", path=True)
    ] = None
    arg: Annotated[Texts, option("script", "an argument for the scripts", "VALUE")] = ()
    script_arg: Annotated[
        Texts,
        option("script", "an argument for the gate script, in place of the shared ones", "VALUE"),
    ] = ()
    env: Annotated[Texts, option("script", "pass on a variable, or set one", "NAME[=VALUE]")] = ()
    script_timeout: Annotated[Duration, option("script", "a script's time limit", "TIME")] = (
        Duration(10 * MINUTE)
    )
    max_input: Annotated[
        Annotated[int, Meta(ge=100, le=1_000_000)],
        option("script", "characters of findings that one wake is shown", "N"),
    ] = 16_000
    max_parts: Annotated[
        Annotated[int, Meta(ge=1, le=1000)],
        option("script", "the most wakes that one tick's change may take", "N"),
    ] = 5
    on_empty: Annotated[
        OnEmpty | None, option("script", "whether empty script output wakes the model")
    ] = None
    on_error: Annotated[
        Literal["wake", "alert"], option("script", "whether the model explains a first error")
    ] = "wake"

    monitor_require: Annotated[
        Text | None,
        option("monitor", "fail without this text; '' guesses nothing, auto guesses", "TEXT"),
    ] = None
    monitor_max_bytes: Annotated[
        Annotated[int, Meta(ge=1, le=32 * MIB)] | None,
        option("monitor", "the largest body; the default is 8MiB", "SIZE"),
    ] = None
    first_run: Annotated[
        Literal["wake", "record"],
        option("monitor", "whether the first look wakes or is only saved"),
    ] = "wake"
    repair: Annotated[
        Literal["auto", "ask", "off"],
        option("monitor", "after a redesign, mend its selector or path, offer to, or neither"),
    ] = "auto"

    monitor_ignore: Annotated[
        Texts, option("filter", "ignore the text that this matches", "REGEX")
    ] = ()
    monitor_sort: Annotated[bool, option("filter", "ignore the order of lines")] = False
    monitor_charset: Annotated[
        Text | None, option("filter", "the encoding of a source that is not in UTF-8", "NAME")
    ] = None
    monitor_only: Annotated[
        Literal["added", "removed"] | None, option("filter", "wake for one kind of change")
    ] = None

    monitor_items: Annotated[
        bool, option("items", "compare a list's items, not the text that holds them")
    ] = False
    monitor_id: Annotated[
        Texts, option("items", "the fields that identify an item", "A,B", commas=True)
    ] = ()
    monitor_watch: Annotated[
        Texts,
        option("items", "the fields whose change counts; !A is all but A", "A,B", commas=True),
    ] = ()
    monitor_on: Annotated[
        Texts, option("items", "what wakes: added, changed or removed", "A,B", commas=True)
    ] = ()
    monitor_follow: Annotated[
        bool, option("items", "read the page behind each new item's link, as the field `page`")
    ] = False
    monitor_follow_max: Annotated[
        Annotated[int, Meta(ge=1, le=100)] | None,
        option("items", "the most links to follow in one tick; the default is 10", "N"),
    ] = None
    monitor_forget: Annotated[
        Duration, option("items", "an item that is gone this long is new if it returns", "TIME")
    ] = Duration(90 * DAY)
    when: Annotated[
        Text | None, option("items", "wake when this starts to hold, as in 'price < 100'", "EXPR")
    ] = None
    clear_when: Annotated[
        Text | None, option("items", "give the all-clear only once this holds", "EXPR")
    ] = None
    when_for: Annotated[
        Duration | None,
        option("items", "only once the condition or a script's key has held this long", "TIME"),
    ] = None
    once: Annotated[
        bool, option("items", "tell of each item only once, however often it returns")
    ] = False
    locale: Annotated[
        Text | None, option("items", "how the source writes numbers and dates, as in de", "LOCALE")
    ] = None
    mute: Annotated[
        Annotated[tuple[Text, ...], Meta(max_length=1000)],
        option("items", "never wake for item:KEY, field:NAME or kind:removed", "WHAT"),
    ] = ()

    cooldown: Annotated[Duration | None, option("hold", "the least time between wakes", "TIME")] = (
        None
    )
    active_hours: Annotated[
        Text | None, option("hold", "wake only within these hours", "HH:MM-HH:MM")
    ] = None
    settle: Annotated[
        Annotated[int, Meta(ge=1, le=1000)] | None,
        option("hold", "wake once the source has held still for N ticks", "N"),
    ] = None

    screen_if: Annotated[
        Text | None, option("screen", "wake only if a model judges this to be true", "TEXT")
    ] = None
    screen_model: Annotated[Text | None, option("screen", "the judge's model", "NAME")] = None
    screen_provider: Annotated[Text | None, option("screen", "that model's provider", "NAME")] = (
        None
    )

    provider: Annotated[Text | None, option("model", "use this provider", "NAME")] = None
    model: Annotated[Text | None, option("model", "use this model", "NAME")] = None
    reasoning_effort: Annotated[Effort | None, option("model", "how hard the model thinks")] = None
    timeout: Annotated[Duration, option("model", "a whole wake's time limit", "TIME")] = Duration(
        10 * MINUTE
    )
    silence: Annotated[Silence, option("model", "how a [SILENT] reply is read")] = "loose"
    tools: Annotated[
        Texts, option("model", "any of files, web, shell, notepad, mcp:NAME", "A,B", commas=True)
    ] = ()
    approve: Annotated[
        Texts, option("model", "ask you before each call of these tools", "A,B", commas=True)
    ] = ()
    approve_timeout: Annotated[
        Duration, option("model", "no answer within this is a denial", "TIME")
    ] = Duration(HOUR)
    max_turns: Annotated[
        Annotated[int, Meta(ge=1, le=500)], option("model", "the most model calls in one wake", "N")
    ] = 20
    daily_usd: Annotated[
        Annotated[float, Meta(ge=0, le=1e9)] | None,
        option("model", "the most dollars a day", "USD"),
    ] = None
    daily_calls: Annotated[
        Annotated[int, Meta(ge=0, le=10**9)] | None,
        option("model", "the most model calls a day", "N"),
    ] = None

    skills: Annotated[
        Texts, option("memory", "load skills/NAME/SKILL.md", "NAME", commas=True)
    ] = ()
    continuity: Annotated[bool, option("memory", "show the model this job's last report")] = False
    context_from: Annotated[
        Texts, option("memory", "show the model that job's last report", "JOB")
    ] = ()
    collect_from: Annotated[
        Texts, option("memory", "digest that job's new reports and failures", "JOB")
    ] = ()
    collect_tag: Annotated[
        Texts, option("memory", "digest every job that has this tag", "TAG", commas=True)
    ] = ()

    deliver: Annotated[Text, option("delivery", "channels for reports, or local", "A,B")] = "local"
    alert_to: Annotated[Text | None, option("delivery", "channels for failures", "A,B")] = None
    message: Annotated[
        LongText | None,
        option(
            "delivery",
            "send this, not a model's reply: {name} {finding} {full} {url} {time} {FIELD}",
            "TEXT",
        ),
    ] = None
    alert_after: Annotated[
        Count | None, option("delivery", "alert only after N failures in a row", "N")
    ] = None
    retry_source: Annotated[
        Annotated[tuple[Duration, ...], Meta(max_length=10)] | None,
        option("delivery", "try a failed source again after these, or none", "30s,2m", commas=True),
    ] = None
    expect_every: Annotated[
        Duration | None, option("delivery", "alert if nothing is reported for this long", "TIME")
    ] = None
    ping_url: Annotated[
        Text | None, option("delivery", "a Healthchecks-style URL, told of every run", "URL")
    ] = None
    toast_notifications: Annotated[
        bool, option("delivery", "announce its reports in an open panel")
    ] = True

    @property
    def has_monitor(self) -> bool:
        return any(_source_options(self))

    @property
    def monitor_variables(self) -> list[str]:
        """The names of the secrets that its source fills in."""
        return source.variables if (source := source_of(self)) else []

    @property
    def has_items(self) -> bool:
        """Whether its monitor reads the source as a list."""
        source = source_of(self)
        if source and source.is_log:
            return False
        return bool(source and source.has_items) or self.monitor_items or format_of(self).HAS_ITEMS

    @property
    def pages_a_tick(self) -> int:
        return self.monitor_follow_max or 10

    @property
    def tracks_items(self) -> bool:
        """Whether it has item rows. A condition on a whole source treats that as one item."""
        source = source_of(self)
        return self.has_items or bool(self.when and not (source and source.is_log))

    @property
    def tells_of_items(self) -> bool:
        """Whether its news has fields, as an item's or a mail's has."""
        return self.tracks_items or bool((source := source_of(self)) and source.RECORD)

    @property
    def keeps_versions(self) -> bool:
        source = source_of(self)
        return bool(source and not (source.is_log or self.tracks_items))

    @property
    def is_digest(self) -> bool:
        return bool(self.collect_from or self.collect_tag)

    def collects_by_tag(self, other: "JobSpec") -> bool:
        """Never from a digest of the same tag, or the two would feed each other for ever."""
        wanted = set(self.collect_tag)
        return not wanted.isdisjoint(other.tags) and wanted.isdisjoint(other.collect_tag)

    @property
    def has_gate(self) -> bool:
        return bool(self.script or self.has_monitor or self.is_digest or self.heartbeat)

    @property
    def is_triggered(self) -> bool:
        """Whether a hook or another job starts its runs, and gives them something to report."""
        return bool(self.hook_secret_env or self.after or self.after_failure)

    @property
    def runs_after(self) -> tuple[str, ...]:
        return self.after + self.after_failure

    @property
    def needs_agent(self) -> bool:
        is_bare_heartbeat = self.heartbeat and not (self.prompt or self.skills)
        return not (self.no_agent or is_bare_heartbeat) and self.message is None


def _with_options_of(parts: Iterable[type[Declared]]) -> type:
    fields: list[tuple[str, Any, Any]] = []
    properties: dict[str, property] = {}
    for part in parts:
        defaults = defaults_of(part)
        fields += [(name, kind, defaults[name]) for name, kind in part.__annotations__.items()]
        properties |= {name: each for name, each in vars(part).items() if type(each) is property}
    return defstruct(
        "JobSpec", fields, bases=(CoreOptions,), module=__name__, namespace=properties, kw_only=True
    )


if TYPE_CHECKING:
    from cron.formats.csv import Csv
    from cron.formats.feed import Feed
    from cron.formats.html import Html
    from cron.formats.json import Json
    from cron.formats.pdf import Pdf
    from cron.formats.price import Price
    from cron.sources.command import Command
    from cron.sources.path import Path
    from cron.sources.script import Script
    from cron.sources.url import Url

    # A new source or format is not added here: only its own file reads its options.
    class JobSpec(
        CoreOptions,
        Script.Options,
        Url.Options,
        Path.Options,
        Command.Options,
        Html.Options,
        Json.Options,
        Feed.Options,
        Csv.Options,
        Pdf.Options,
        Price.Options,
        frozen=True,
        kw_only=True,
    ): ...

else:
    JobSpec = _with_options_of(kind.Options for kind in (*SOURCES, *FORMATS))

# Each names a monitor's source.
SOURCE_OPTIONS = tuple(source.OPTION for source in SOURCES)
_source_options = attrgetter(*SOURCE_OPTIONS)
FORMAT_OPTIONS = tuple(name for kind in FORMATS for name in kind.Options.__struct_fields__)
# The options that name other jobs. They are stored as ids.
LINKS = ("context_from", "collect_from", "after", "after_failure")


def tool_groups(names: Iterable[str]) -> list[str]:
    """The values of --tools or --approve, in one spelling."""
    return list(dict.fromkeys(filter(None, (name.replace(" ", "").casefold() for name in names))))
