import pytest

from cron.formats.options import blank
from gateway.importers.selectors import (
    css_of_xpath,
    for_browsers_parser,
    jmespath_of,
    lines_with,
    lines_without,
)


@pytest.mark.parametrize(
    ("xpath", "css"),
    [
        ("/html/body/div[2]//a", "html > body > div:nth-of-type(2) a"),
        ('//*[@id="a/b]"]/*[last()]/text()', '*[id="a/b]"] > *:last-child'),
        ("//p[contains(@class, 'x')][@lang] | //h1", "p[class*='x'][lang], h1"),
        ("//table/tr[2]/td | //*[@id]/tr", "table > tbody > tr:nth-of-type(2) > td, *[id] tr"),
        ("//p[@class='x'][2]", None),
        ("//p[@a='1' or @b='2']", None),
        ("//a/@href", None),
        ("(//p)[1]", None),
        ("//p | //q/..", None),
    ],
)
def test_xpath(xpath, css):
    assert css_of_xpath(xpath) == css


@pytest.mark.parametrize(
    ("path", "jmespath"),
    [
        ("$", "@"),
        ("$.a[0].b-c", 'a[0]."b-c"'),
        ("a['b c'][*].d", 'a."b c"[].d'),
        ('.[]."é"[-1]', '[]."\\u00e9"[-1]'),
        ("$..price", None),
        ("$.a[?(@.b > 1)]", None),
        (".a | length", None),
    ],
)
def test_json_paths(path, jmespath):
    assert jmespath_of(path) == jmespath


def test_whole_lines_are_hidden_or_kept():
    text = "one A\ntwo b\na three"
    assert blank((lines_with("(?i)a$|^a"),), text) == "two b"
    assert blank((lines_without(["(?i)B", "^a"]),), text) == "two b\na three"


@pytest.mark.parametrize("pattern", [r"views\s*", r"\d+ v[^.]*"])
def test_a_hidden_line_takes_no_other_with_it(pattern):
    assert blank((lines_with(pattern),), "Head\n10 views\nv1") == "Head\nv1"


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("h1, table > tr", "h1, table > tbody > tr"),
        ("TABLE.a[b='c d']>TR:nth-child(2)", "TABLE.a[b='c d'] > tbody > TR:nth-child(2)"),
        ("#prices > tr > td", "#prices tr > td"),
        ("thead > tr, video > track, [title='table > tr']", None),
    ],
)
def test_css_finds_rows_where_a_browser_puts_them(theirs, ours):
    assert for_browsers_parser(theirs) == (ours or theirs)
