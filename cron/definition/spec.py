"""A job's definition. Each option is declared here once, for the CLI, API, files and panel."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from cron.support.credentials import without_credentials
from cron.support.text import VARIABLE
from cron.support.units import DAY, HOUR, MIB, MINUTE, Duration


def option(group: str, help: str, metavar: str = "", **extra: Any) -> Meta:
    """`extra` has `commas` if `a,b` is two values, `source` if it names a monitor's source, and
    `repeats` if its flag may be repeated although it holds one value."""
    return Meta(description=help, extra_json_schema={"group": group, "metavar": metavar, **extra})


Text = Annotated[str, Meta(max_length=4096)]
Texts = Annotated[tuple[Text, ...], Meta(max_length=100)]
LongText = Annotated[str, Meta(max_length=200_000)]
Count = Annotated[int, Meta(ge=1, le=1_000_000_000)]
OnEmpty = Literal["wake", "skip"]
Silence = Literal["loose", "exact", "never"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class JobSpec(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None means "not set": the option is off, or follows the config."""

    name: Annotated[
        Annotated[str, Meta(max_length=200)], option("job", "a unique name", "NAME")
    ] = ""
    schedule: Annotated[
        Text, option("job", "'every 30m', '0 9 * * 1-5', 'in 2h' or 'manual'", "SCHEDULE")
    ] = ""
    prompt: Annotated[LongText, option("job", "what the model is asked on a wake", "PROMPT")] = ""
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

    after: Annotated[Texts, option("trigger", "run when that job has reported", "JOB")] = ()
    after_failure: Annotated[Texts, option("trigger", "run when that job has failed", "JOB")] = ()
    heartbeat: Annotated[
        Duration | None, option("trigger", "expect a ping this often, and wake without one", "TIME")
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
    workdir: Annotated[Text | None, option("script", "where scripts and tools work", "DIR")] = None
    arg: Annotated[Texts, option("script", "an argument for the scripts", "VALUE")] = ()
    script_arg: Annotated[
        Texts, option("script", "an argument for --script alone, in place of --arg", "VALUE")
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

    monitor_script: Annotated[
        Text | None,
        option("monitor", "wake when this script's output changes", "FILE", source=True),
    ] = None
    monitor_arg: Annotated[
        Texts, option("monitor", "an argument for its script alone, in place of --arg", "VALUE")
    ] = ()
    monitor_url: Annotated[
        Text | None,
        option("monitor", "wake when this page changes", "URL", source=True, repeats=True),
    ] = None
    monitor_more_urls: Annotated[
        Texts, option("monitor", "a further page, as a repeated --monitor-url gives", "URL")
    ] = ()
    monitor_path: Annotated[
        Text | None,
        option("monitor", "wake when this file, folder/ or glob changes", "PATH", source=True),
    ] = None
    monitor_tail: Annotated[bool, option("monitor", "wake for a log's new lines")] = False
    monitor_command: Annotated[
        Text | None,
        option("monitor", "wake when this one-liner's output changes", "'SHELL'", source=True),
    ] = None
    monitor_header: Annotated[
        Texts, option("monitor", "a request header; ${VAR} is filled in", "'NAME: VALUE'")
    ] = ()
    monitor_method: Annotated[
        Text | None, option("monitor", "the request's method; POST if it has a body", "METHOD")
    ] = None
    monitor_body: Annotated[
        LongText | None,
        option("monitor", "send this JSON, GraphQL query or form; ${VAR} is filled in", "TEXT"),
    ] = None
    monitor_cookies: Annotated[
        Text | None, option("monitor", "send the cookies of this cookies.txt", "FILE")
    ] = None
    monitor_public: Annotated[
        bool, option("monitor", "refuse private addresses that [web] does not allow")
    ] = False
    monitor_render: Annotated[
        bool, option("monitor", "load the page in Chromium, so that its JavaScript runs")
    ] = False
    monitor_wait: Annotated[
        Text | None, option("monitor", "in Chromium, wait for this element", "SELECTOR")
    ] = None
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

    monitor_css: Annotated[
        Text | None, option("filter", "keep the text of these HTML elements", "SELECTOR")
    ] = None
    monitor_text: Annotated[bool, option("filter", "turn HTML into readable text")] = False
    monitor_exclude: Annotated[
        Texts, option("filter", "leave these HTML elements out", "SELECTOR")
    ] = ()
    monitor_json: Annotated[
        Text | None, option("filter", "keep this JMESPath of a JSON body; '@' is all", "EXPR")
    ] = None
    monitor_feed: Annotated[bool, option("filter", "wake for a feed's new entries")] = False
    monitor_csv: Annotated[bool, option("filter", "read a table's rows as items")] = False
    monitor_pdf: Annotated[bool, option("filter", "read a PDF's text")] = False
    monitor_price: Annotated[
        bool, option("filter", "read a product's name, price, currency and availability")
    ] = False
    monitor_ignore: Annotated[
        Texts, option("filter", "ignore the text that this matches", "REGEX")
    ] = ()
    monitor_sort: Annotated[bool, option("filter", "ignore the order of lines")] = False
    monitor_only: Annotated[
        Literal["added", "removed"] | None, option("filter", "wake for one kind of change")
    ] = None

    monitor_items: Annotated[
        bool, option("items", "compare a list's items, not the text that holds them")
    ] = False
    monitor_id: Annotated[
        Texts, option("items", "the fields that identify an item", "A,B", commas=True)
    ] = ()
    monitor_field: Annotated[
        Texts,
        option("items", "a field of an HTML item; add @href for an attribute", "NAME=SELECTOR"),
    ] = ()
    monitor_watch: Annotated[
        Texts,
        option("items", "the fields whose change counts; !A is all but A", "A,B", commas=True),
    ] = ()
    monitor_on: Annotated[
        Texts, option("items", "what wakes: added, changed or removed", "A,B", commas=True)
    ] = ()
    monitor_forget: Annotated[
        Duration, option("items", "an item that is gone this long is new if it returns", "TIME")
    ] = Duration(90 * DAY)
    monitor_next: Annotated[
        Text | None,
        option("items", "the next page's link: a JMESPath, a selector, or 'header'", "EXPR"),
    ] = None
    monitor_pages: Annotated[
        Annotated[int, Meta(ge=1, le=100)] | None,
        option("items", "the most pages to follow; the default is 10", "N"),
    ] = None
    when: Annotated[
        Text | None, option("items", "wake when this starts to hold, as in 'price < 100'", "EXPR")
    ] = None
    clear_when: Annotated[
        Text | None, option("items", "give the all-clear only once this holds", "EXPR")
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
    screen_model: Annotated[Text | None, option("screen", "the model that judges --if", "NAME")] = (
        None
    )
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

    deliver: Annotated[Text, option("delivery", "channels for reports, or local", "A,B")] = "local"
    alert_to: Annotated[Text | None, option("delivery", "channels for failures", "A,B")] = None
    message: Annotated[
        LongText | None,
        option("delivery", "send this, not a model's reply: {name} {finding} {url} {time}", "TEXT"),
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
        return any(_sources_of(self))

    @property
    def monitor_variables(self) -> list[str]:
        """The names that its requests fill in."""
        return VARIABLE.findall(
            "\n".join((*self.monitor_urls, *self.monitor_header, self.monitor_body or ""))
        )

    @property
    def shown_url(self) -> str | None:
        """The monitor's URL, less a password or a token in it."""
        return self.monitor_url and without_credentials(self.monitor_url)

    @property
    def monitor_urls(self) -> tuple[str, ...]:
        return (self.monitor_url, *self.monitor_more_urls) if self.monitor_url else ()

    @property
    def lists_files(self) -> bool:
        """Whether it watches the files of a folder or a glob."""
        path = "" if self.monitor_tail else self.monitor_path or ""
        return path.endswith("/") or "*" in path or "?" in path

    @property
    def has_items(self) -> bool:
        """Whether its monitor reads the source as a list."""
        is_list = self.monitor_feed or self.monitor_csv or self.monitor_price or self.lists_files
        is_asked = self.monitor_items or self.follows_pages or self.monitor_more_urls
        return bool(is_list or is_asked) and not self.monitor_tail

    @property
    def tracks_items(self) -> bool:
        """Whether it has item rows. A condition on a whole source treats that as one item."""
        return self.has_items or bool(self.when and not self.monitor_tail)

    @property
    def follows_pages(self) -> bool:
        return bool(self.monitor_next or self.monitor_pages)

    @property
    def has_gate(self) -> bool:
        return bool(self.script or self.has_monitor or self.collect_from or self.heartbeat)

    @property
    def is_triggered(self) -> bool:
        """Whether a hook or another job starts its runs, and gives them something to report."""
        return bool(self.hook_secret_env or self.after or self.after_failure)

    @property
    def runs_after(self) -> tuple[str, ...]:
        return self.after + self.after_failure

    @property
    def ping_grace(self) -> float:
        """By default a tenth of the heartbeat, from a minute to an hour."""
        period = self.heartbeat or 0.0
        return self.grace or min(max(period / 10, min(period, MINUTE)), HOUR)

    @property
    def needs_agent(self) -> bool:
        is_bare_heartbeat = self.heartbeat and not (self.prompt or self.skills)
        return not (self.no_agent or is_bare_heartbeat) and self.message is None


# The options that name other jobs. They are stored as ids.
LINKS = ("context_from", "collect_from", "after", "after_failure")


def tool_groups(names: Iterable[str]) -> list[str]:
    """The values of --tools or --approve, in one spelling."""
    return list(dict.fromkeys(filter(None, (name.replace(" ", "").casefold() for name in names))))


SOURCE_OPTIONS = tuple(
    name
    for name, kind in JobSpec.__annotations__.items()
    if kind.__metadata__[-1].extra_json_schema.get("source")
)
_sources_of = attrgetter(*SOURCE_OPTIONS)
