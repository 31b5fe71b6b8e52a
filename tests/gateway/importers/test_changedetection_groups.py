"""Groups as changedetection.io 0.71 writes and applies them."""

import json

import pytest

from gateway.importers.changedetection.watches import read

MODES = ("notification", "fetch_backend", "proxy", "time_between_check")
GROUP = {f"{setting}_group_mode": "off" for setting in MODES} | {
    "title": "Shops",
    "notification_urls": ["json://127.0.0.1/group"],
    "fetch_backend": "html_webdriver",
    "proxy": "office",
    "time_between_check": {"minutes": 5},
    "processor_config_restock_diff": {"follow_price_changes": True, "price_change_min": 100},
}


@pytest.fixture
def watch_in(tmp_path):
    def watch_in(group, **own):
        system = {"notification_urls": ["json://127.0.0.1/system"], "tags": {"g": GROUP | group}}
        watch = {"url": "http://127.0.0.1/", "tags": ["g"], "time_between_check_use_default": True}
        settings = {"application": system, "requests": {"time_between_check": {"hours": 3}}}
        store = {"settings": settings, "watching": {"w": watch | own}}
        (tmp_path / "changedetection.json").write_text(json.dumps(store))
        found = read(tmp_path)
        assert found.warnings == []
        return found.watches[0]

    return watch_in


@pytest.mark.parametrize(
    ("mode", "alone", "with_own"),
    [
        ("off", "system", "own"),
        ("fallback", "group", "own"),
        ("add", "group", "own group"),
        ("replace", "group", "group"),
    ],
)
def test_who_is_notified(watch_in, mode, alone, with_own):
    for own, expected in (([], alone), (["json://127.0.0.1/own"], with_own)):
        watch = watch_in({"notification_group_mode": mode}, notification_urls=own)
        assert [each.secret.rpartition("/")[2] for each in watch.destinations] == expected.split()


@pytest.mark.parametrize(
    ("mode", "has_own", "seconds"),
    [
        ("off", False, 10800),
        ("fallback", False, 300),
        ("fallback", True, 60),
        ("replace", True, 300),
    ],
)
def test_whose_interval_browser_and_proxy_count(watch_in, mode, has_own, seconds):
    own = {"fetch_backend": "html_requests", "proxy": "no-proxy"}
    own |= {"time_between_check": {"minutes": 1}, "time_between_check_use_default": False}
    watch = watch_in({f"{each}_group_mode": mode for each in MODES}, **own if has_own else {})
    is_groups = seconds == 300
    assert watch.fields["schedule"] == f"every {seconds}s"
    assert watch.fields.get("monitor_render", False) == is_groups
    assert ("proxy" in str(watch.notes.obstacles)) == is_groups


def test_a_groups_price_limit_overrides_and_a_price_filter_blocks(watch_in):
    assert "100" not in watch_in({}, processor="restock_diff").fields["when"]
    watch = watch_in({"overrides_watch": True}, processor="restock_diff")
    assert "price < 100" in watch.fields["when"] and not watch.notes.obstacles
    watch = watch_in({}, processor="restock_diff", include_filters=[".sale"])
    assert "`.sale`" in watch.notes.obstacles[0]
