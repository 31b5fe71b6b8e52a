"""A watch's browser steps, as --monitor-step."""

import json
import re
from typing import Any

from cron.sources.web.steps import names_a_password, parse_step
from cron.support.credentials import looks_secret
from cron.support.errors import Refusal
from cron.support.text import one_line
from gateway.importers.watch import Watch

# It passes over a text that it cannot find, whichever of its two steps for that is used.
_STEPS = {
    "Click element": "click {whole}",
    "Click element if exists": "click? {whole}",
    "Click element containing text": "click? :text({text})",
    "Click element containing text if exists": "click? :text({text})",
    "Click X,Y": "click {point}",
    "Check checkbox": "fill {target} on",
    "Uncheck checkbox": "fill {target} off",
    "Enter text in field": "fill {target} {value}",
    "Select by label": "select {target} {value}",
    "<select> by option text": "select {target} {value}",
    "Goto site": "goto {site}",
    "Goto URL": "goto {raw}",
    "Press Enter": "press Enter",
    "Scroll down": "scroll",
    "Wait for seconds": "wait {seconds}",
    "Wait for text": "wait :text({text})",
    "Wait for text in element": "wait {whole} >> :scope:has-text({text})",
}


def carry_steps(watch: Watch, given: list[dict[str, Any]]) -> None:
    given = [step for step in given if step.get("operation") not in (None, "", "Choose one")]
    if given and given[0]["operation"] == "Goto site":
        del given[0]
    for step in given:
        name, selector, value = (
            str(step.get(key) or "") for key in ("operation", "selector", "optional_value")
        )
        what = f"The browser step '{one_line(name, 60)}'"
        if name == "Remove elements" and not selector.startswith(("/", "xpath=")):
            watch.add("monitor_exclude", selector)
        elif name not in _STEPS:
            watch.needs(what, "The page is read without it.")
        elif re.search(r"\{[{%]", selector + value):
            watch.needs(what, "It has a Jinja template.")
        else:
            try:
                text = _step(watch, name, selector.strip(), value)
                parse_step(text)
                watch.add("monitor_step", text)
            except Refusal as refusal:
                watch.needs(what, str(refusal))


def _step(watch: Watch, name: str, selector: str, value: str) -> str:
    selector = f"xpath={selector}" if selector.startswith("/") else selector
    is_secret = names_a_password(selector) or looks_secret(selector)
    is_typed_secret = "{value}" in _STEPS[name] and value and (is_secret or "${" in value)
    return _STEPS[name].format(
        whole=selector,
        target=_quoted(selector) if " " in selector else selector,
        value=watch.variable("password", value) if is_typed_secret else _quoted(value),
        text=json.dumps(value, ensure_ascii=False),
        point=value.replace(" ", ""),
        raw=value.strip(),
        seconds=value.strip() or 1,
        site=watch.fields["monitor_url"],
    )


def _quoted(text: str) -> str:
    """Text that has both kinds of quote is left bare."""
    return next((f"{mark}{text}{mark}" for mark in "\"'" if mark not in text), text)
