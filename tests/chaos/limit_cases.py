"""The limits. The numbers are written out here, so that a change to the product's is noticed."""

from collections.abc import Callable
from dataclasses import dataclass

from cron.support.units import KIB, MIB
from tests.chaos.probe import Probe
from tests.support.pdf import pdf


@dataclass(frozen=True)
class Limit:
    """`attempt(probe, under)` must work, and `attempt(probe, over)` must fail with `words`."""

    name: str
    stated: str
    under: int
    over: int
    words: str
    attempt: Callable


def _printing(size):
    return f"yes 'a line of output' | head -c {size}"


def _number(field, most, **needs):
    def attempt(probe, number):
        probe.create(**{field: number}, **needs)

    flag = f"`--{field.replace('_', '-')}`"
    return Limit(flag, f"{most:,}", most, most * 10**6, str(most), attempt)


def _page(size):
    return "<p>A paragraph of an ordinary page.</p>\n" * (size // 40)


# fmt: off
LIMITS = [
    Limit("Script output", "8 MiB", 8 * MIB, 1024 * MIB, "8 MiB",
          lambda p, n: p.bash(_printing(n))),
    Limit("Script output, `--no-agent`", "8 MiB", 8 * MIB, 1024 * MIB, "8 MiB",
          lambda p, n: p.bash(_printing(n), no_agent=True, prompt="")),
    Limit("Script standard error", "8 MiB", 8 * MIB, 1024 * MIB, "8 MiB",
          lambda p, n: p.bash(f"echo news; {_printing(n)} >&2; (( {n} <= 2**23 )) || sleep 9")),
    Limit("Monitor script output", "8 MiB", 8 * MIB, 1024 * MIB, "8 MiB",
          lambda p, n: p.bash(_printing(n), "monitor_script")),
    Limit("Gate state, from a script", "16 KiB", 16 * KIB, 4 * MIB, "16,384", Probe.state),
    Limit("Gate state, set by hand", "16 KiB", 16 * KIB, 16 * MIB, "16,384",
          lambda p, n: p.post("/api/crons/state", state=f'"{"x" * (n - 2)}"')),
    Limit("URL body", "8 MiB", 8 * MIB, 64 * MIB, "--monitor-max-bytes",
          lambda p, n: p.page(b"x" * n)),
    Limit("URL body, once unzipped", "8 MiB", 8 * MIB, 600 * MIB, "--monitor-max-bytes",
          Probe.zipped_page),
    Limit("URL body, with a format filter", "8 MiB", 8 * MIB, 64 * MIB, "--monitor-max-bytes",
          lambda p, n: p.page(_page(n), monitor_text=True)),
    Limit("URL body, with `--monitor-max-bytes`", "32 MiB", 32 * MIB, 128 * MIB, "33,554,432",
          lambda p, n: p.page(_page(n), monitor_max_bytes=32 * MIB)),
    Limit("Redirects", "5", 5, 1000, "5 times", Probe.redirects),
    Limit("JSON nesting", "100 levels", 100, 1_000_000, "100 levels",
          lambda p, n: p.page("[" * n + "1" + "]" * n, monitor_json="@")),
    Limit("HTML nesting", "5,000 elements", 4990, 1_000_000, "5,000",
          lambda p, n: p.page("<div>" * n + "text", monitor_text=True)),
    Limit("HTML nesting, closed again", "5,000 elements", 4990, 500_000, "5,000",
          lambda p, n: p.page("<div>" * n + "text" + "</div>" * n, monitor_text=True)),
    Limit("XML nesting", "5,000 elements", 4990, 1_000_000, "5,000",
          lambda p, n: p.page("<?xml version='1.0'?>" + "<a>" * n + "text" + "</a>" * n,
                              monitor_text=True)),
    Limit("CSV rows", "100,000", 100_000, 1_000_000, "100,000",
          lambda p, n: p.page("id\n" + "".join(f"{i}\n" for i in range(n)), monitor_csv=True)),
    Limit("CSV columns", "1,000", 1000, 2_000_000, "1,000",
          lambda p, n: p.page("a," * n + "\n" + "1," * n, monitor_csv=True)),
    Limit("PDF pages", "2,000", 2000, 4000, "2,000",
          lambda p, n: p.page(pdf(*["Rye"] * n), monitor_pdf=True)),
    Limit("Command output", "8 MiB", 8 * MIB, 1024 * MIB, "8 MiB",
          lambda p, n: p.run(monitor_command=_printing(n))),
    Limit("Watched file", "8 MiB", 8 * MIB, 1024 * MIB, "--monitor-max-bytes", Probe.file),
    Limit("Files in a watched folder", "100,000", 100_000, 100_001, "100,000", Probe.folder),
    Limit("Logs that one job follows", "100", 100, 1000, "100 logs",
          lambda p, n: p.folder(n, monitor_tail=True)),
    Limit("Cookie file", "8 MiB", 8 * MIB, 64 * MIB, "8 MiB", Probe.cookies),
    Limit("URLs of one job", "200", 200, 100_000, "200",
          lambda p, n: p.create(monitor_url=[f"http://127.0.0.1/{i}" for i in range(n)])),
    Limit("`--monitor-body`", "200,000 characters", 200_000, 16_000_000, "200000",
          lambda p, n: p.page("ok", monitor_body="x" * n)),
    Limit("Model response", "8 MiB", 8 * MIB - KIB, 64 * MIB, "8 MiB", Probe.reply),
    Limit("Skill file", "128 KiB", 128 * KIB, 64 * MIB, "128 KiB", Probe.skill),
    Limit("Note key", "200 characters", 200, 1_000_000, "200",
          lambda p, n: p.post("/api/crons/notepad/set", key="k" * n, value="v")),
    Limit("Note value", "16 KiB", 16 * KIB, 16 * MIB, "16 K",
          lambda p, n: p.post("/api/crons/notepad/set", key="k", value="v" * n)),
    Limit("Notepad", "64 KiB", 64 * KIB, 16 * MIB, "64 K", Probe.notepad),
    Limit("Prompt", "200,000 characters", 200_000, 16_000_000, "200000",
          lambda p, n: p.run(prompt="x" * n)),
    Limit("`--message`", "200,000 characters", 200_000, 16_000_000, "200000",
          lambda p, n: p.run(prompt="", message="x" * n)),
    Limit("Job name", "200 characters", 200, 1_000_000, "200",
          lambda p, n: p.create(name="n" * n)),
    Limit("Any other text option", "4,096 characters", 4096, 1_000_000, "4096",
          lambda p, n: p.bash("echo news", arg=["a" * n])),
    Limit("Values of a repeatable option", "100", 100, 1_000_000, "100",
          lambda p, n: p.bash("echo news", arg=["a"] * n)),
    Limit("Duration", "3,650 days", 3650, 10**12, "3650d",
          lambda p, n: p.create(schedule=f"every {n}d")),
    Limit("Schedule text", "1,000 characters", 1000, 4096, "1,000",
          lambda p, n: p.create(schedule="every" + " " * (n - 7) + "1h")),
    _number("settle", 1000, monitor_script="probe.sh"),
    _number("repeat", 10**9),
    _number("max_input", 10**6),
    _number("max_turns", 500),
    _number("monitor_max_bytes", 32 * MIB, monitor_script="probe.sh"),
    Limit("Run context", "1 MiB", MIB, 16 * MIB, "1048576", lambda p, n: p.run(context="x" * n)),
    Limit("Request body", "20 MiB", 20 * MIB, 100 * MIB, "20 MiB", Probe.request),
    Limit("Hook body", "1 MiB", MIB, 64 * MIB, "1 MiB", lambda p, n: p.hooks(1, n)),
    Limit("Hooks waiting for one job", "100", 100, 10_000, "100 hooks", Probe.hooks_waiting),
    Limit("`config.toml`", "1 MiB", MIB - 2 * KIB, 100 * MIB, "1 MiB",
          lambda p, n: p.reload_with("config.toml", "# a note\n" * (n // 9))),
    Limit("`.env`", "1 MiB", MIB - KIB, 100 * MIB, "1 MiB",
          lambda p, n: p.reload_with(".env", "# a note\n" * (n // 9))),
]
# fmt: on
