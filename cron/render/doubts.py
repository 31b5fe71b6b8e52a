"""A monitor's doubts in words: what it cannot tell, and the cure."""

from functools import partial

from cron.definition.spec import JobSpec
from cron.records.doubt import Doubt, DoubtCode
from cron.support.notice import Notice, joined
from cron.support.text import one_line, unlinked

_UNTESTED = "so the condition cannot be tested. One value is '{sample}'."
_WORDS: dict[DoubtCode, tuple[str, str]] = {
    "field_lost": (
        "No item has a value for '{about}', so the job cannot see what it waits for. One item "
        "reads '{sample}'.",
        "If the source has changed, correct the field's name or selector. If the field is only "
        "there at times, start the condition with `{about} != null and`.",
    ),
    "field_renamed": (
        "Some items lack '{about}', and may have it under another name, so the job cannot see "
        "what it waits for in them. One has '{sample}'.",
        "Name both, as in `price < 9 or cost < 9` or {--monitor-field} 'price=.price, .cost'. If "
        "the field is only there at times, start the condition with `{about} != null and`.",
    ),
    "no_number": (
        f"No value of '{{about}}' is a number, {_UNTESTED}",
        "Check that the field and its selector are the right ones.",
    ),
    "no_date": (
        f"No value of '{{about}}' is a date, {_UNTESTED}",
        "Check that the field is the right one, or name its language with {--locale}.",
    ),
    "no_switch": (
        "No value of '{about}' is a yes or a no. One is '{sample}'.",
        "Say which words you wait for, as in `'in stock' in {about}`.",
    ),
    "ambiguous": (
        "The value '{sample}' of '{about}' can be read in two ways, and only one meets the "
        "condition, so it may be read wrongly.",
        "Say how the source writes numbers and dates, as with {--locale} de or {--locale} en-US. "
        "Of several amounts, select one, or remove the others, as with {--monitor-ignore} "
        "'Was \\S+'. For versions, write the limit like 'v1.10'.",
    ),
    "rows_left_out": (
        "The list has gained rows that the selector leaves out, such as '{sample}'.",
        "Widen {--monitor-css} or {--monitor-field} to hear of them, or acknowledge this if they "
        "are no items.",
    ),
    "list_cut": (
        "The list goes on past the {sample} pages that are read, so what is added at its end is "
        "not seen.",
        "Set {--monitor-pages}: higher to read it all, or to {sample} if new items come first.",
    ),
    "part_unread": (
        "Not all of {about} was read, so nothing counts as removed. {sample}",
        "`wakegate cron test` tries it.",
    ),
    "item_unread": (
        "'{about}' cannot be read, and is left out: {sample}.",
        "Correct it at the source, or acknowledge this if it does not matter.",
    ),
    "unknown_zone": (
        "The source does not define its time zone '{about}', so the time of '{sample}' is read in "
        "the job's.",
        "If that is another zone, give the job the right one with {--tz}.",
    ),
    "unknown_charset": (
        "The text of {about} is not in UTF-8, and may be misread, as in '{sample}'.",
        "Name its encoding, as with --monitor-charset windows-1251.",
    ),
    "pages_unread": (
        "The last five items' pages could not be read, so they passed untested. {sample}",
        "Check that `wakegate cron items` shows the right links, and that they open.",
    ),
    "pages_behind": (
        "{sample} items wait for their pages to be read, so news of them comes late.",
        "Raise {--monitor-follow-max}, look more often, or rule more out with {--when}.",
    ),
    "keeps_nothing": (
        "The monitor keeps nothing of its source, so it may be blind.",
        "{look_again}; if nothing is right, set {--monitor-require} ''.",
    ),
    "login": (
        "The page seems to be a login form.",
        "Sign in with a browser, and give its cookies with {--monitor-cookies}. If the form is "
        "what you mean to watch, set {--monitor-require} ''.",
    ),
}


def problem_and_cure(doubt: Doubt, spec: JobSpec) -> tuple[str, str]:
    may_need_browser = spec.monitor_url and not spec.monitor_render
    browser = "If the page needs JavaScript, add {--monitor-render}"
    words = partial(
        Notice,
        about=unlinked(one_line(doubt.about, 200)) or "the source",
        sample=unlinked(one_line(doubt.sample, 500)),
        look_again=Notice(
            browser if may_need_browser else "Try its filters with `wakegate cron test`"
        ),
    )
    problem, cure = _WORDS[doubt.code]
    return words(problem), words(cure)


def in_words(doubt: Doubt, spec: JobSpec) -> str:
    return joined(" ", problem_and_cure(doubt, spec))
