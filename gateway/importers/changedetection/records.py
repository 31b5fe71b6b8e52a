"""The settings of a watch, a tag and the whole program that an import understands."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

Record = TypeVar("Record", bound=Struct)
Texts = list[str]

# What it notes for itself, and what only its own pages use.
_NO_SETTINGS = """
    uuid tag tags check_count consecutive_filter_failures content_type date_created fetch_time
    has_ldjson_price_data page_title remote_server_reply restock viewed newest_history_key
    browser_steps_last_error_step notification_alert_count notification_format datastore_path
    extract_title_as_title use_page_title_in_list filter_failure_notification_send
    trim_text_whitespace ignore_whitespace strip_ignored_lines follow_price_changes in_stock_only
    llm_evaluation_cache llm_prefilter llm_change_summary_mode history_snapshot_max_length
    schema_version pager_size password ui workers ssim_threshold shared_diff_access base_url
    active_base_url extra_proxies extra_browsers
"""
_NO_SETTING_STARTS = ("_", "last_", "previous_", "api_access", "rss_", "llm_last", "llm_tokens")
# It writes false for "not set" in many fields. In these, false is a choice.
_OFF = (
    *("filter_text_added", "filter_text_removed", "filter_text_replaced"),
    *("time_between_check_use_default", "llm_backend_profile"),
)
_DEFAULTS = {
    "timeout": 45,
    "filter_failure_notification_threshold_attempts": 6,
    "notification_title": "ChangeDetection.io Notification - {{watch_url}}",
    "notification_body": "{{watch_url}} had a change.\n---\n{{diff}}\n---\n",
}


class Rule(Struct):
    field: str = ""
    operator: str = ""
    value: str | float = ""


class Entry(Struct):
    """A watch or a tag. A watch takes the first group of settings from its tags too."""

    title: str = ""
    include_filters: Texts = []
    subtractive_selectors: Texts = []
    ignore_text: Texts = []
    extract_text: Texts = []
    extract_lines_containing: Texts = []
    trigger_text: Texts = []
    text_should_not_be_present: Texts = []
    notification_urls: Texts = []
    notification_muted: bool = False
    llm_intent: str = ""
    llm_change_summary: str = ""
    llm_backend_profile: Any = None
    url_match_pattern: str = ""
    # Only a tag has these. It had no modes before 0.71, and its notifications were a fallback.
    notification_group_mode: str = "fallback"
    fetch_backend_group_mode: str = "off"
    proxy_group_mode: str = "off"
    time_between_check_group_mode: str = "off"
    overrides_watch: bool = False
    processor_config_restock_diff: dict[str, Any] | None = None
    # A watch's own. Some also serve a tag's modes.
    restock_settings: dict[str, Any] | None = None
    url: str = ""
    tags: Texts = []
    paused: bool = False
    method: str = "GET"
    body: str = ""
    headers: dict[str, str] = {}
    fetch_backend: str = "system"
    proxy: str = ""
    browser_steps: list[dict[str, Any]] = []
    webdriver_js_execute_code: str = ""
    processor: str = "text_json_diff"
    content_type: str = field(name="content-type", default="")
    track_ldjson_price_data: str | bool = ""
    sort_text_alphabetically: bool = False
    check_unique_lines: bool = False
    filter_text_added: bool = True
    filter_text_removed: bool = True
    filter_text_replaced: bool = True
    conditions: list[Rule] = []
    conditions_match_logic: str = "ALL"
    time_between_check: dict[str, int | None] = {}
    time_between_check_use_default: bool | None = None
    time_schedule_limit: dict[str, Any] = {}


class Globals(Struct):
    """Its `requests` and `application` settings together."""

    time_between_check: dict[str, int | None] = {}
    time_schedule_limit: dict[str, Any] = {}
    scheduler_timezone_default: str = ""
    timezone: str = ""
    default_ua: dict[str, str | None] = {}
    proxy: str = ""
    # Each proxy's URL by its key, from the rest of the datastore.
    proxies: dict[str, str] = {}
    fetch_backend: str = "html_requests"
    global_ignore_text: Texts = []
    global_subtractive_selectors: Texts = []
    notification_urls: Texts = []
    all_paused: bool = False
    all_muted: bool = False


def parse(table: Mapping[str, Any], kind: type[Record]) -> tuple[Record, list[str]]:
    """The record, and the names of the other settings that are in use.

    Raises msgspec.ValidationError.
    """
    given = {k: v for k, v in table.items() if v is not None and (v is not False or k in _OFF)}
    known = {*kind.__struct_encode_fields__, *_NO_SETTINGS.split()}
    others = [
        key
        for key, value in given.items()
        if value and key not in known and not key.startswith(_NO_SETTING_STARTS)
        if key not in _DEFAULTS or str(value).split() != str(_DEFAULTS[key]).split()
    ]
    return msgspec.convert(given, kind, strict=False), others
