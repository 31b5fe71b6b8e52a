import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.delivery.channels import discord, ntfy, slack, telegram
from gateway.delivery.text.markdown import has_markup, parse
from gateway.delivery.text.split import split, utf16_size
from tests.support.channels import TelegramServer

PLAIN = [
    "a_b_c and snake_case_name",
    "2 * 3 * 4 = 2*3*4, and 2**3 + 4**2",
    "<tag> & </tag> &amp; <b>x</b>",
    'File "/app/__init__.py", line 3, in __main__',
    "    x = a[0](y)\n        ~~~~^^^~~~\n~~~~~~\nend",
    "rm /var/*/log/*.gz *.py '*foo*' **/*.md src/**/a/**/b",
    "*/5 * * * * def f(*args, **kwargs)",
    "SELECT count(*), max(*) FROM t",
    r"C:\dir\*.txt \\server\share \_",
    "--- a\n+++ b\n@@ -1 +1 @@\n- old\n+ new\n> quoted\n* item\n1) one\n=====",
    "### ERROR ###\n#hashtag\n*** stop ***",
    "https://example.org/_a_/b*c*?x=1&y=2 [x](javascript:alert(1)) [y](tg://user?id=1)",
    "ok 1\n# tests 1\n# fail 0",
    "a || b | c\n| just | a row |",
]
REPLY = (
    "## News\n**Two** *new* ~~old~~ `a<b` [PR](https://x.org/?a=1&b=2)\n```py\nif a < b: *c*\n```"
)
TABLE = "| Name | N |\n|---|--:|\n| **東京** | 1 |\n| Bern | 22 |"
PIECES = [
    *"*_~`[]()<>&|\\#@ \n\r\0🎉",
    *["**", "~~", "w0rd", " w0rd ", "@name", "\n```\n", "\n# ", "](http://a.b/c)", f"\n{TABLE}\n"],
]
texts = st.tuples(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from([1, 1, 60])).map(
    lambda drawn: "".join(drawn[0]) * drawn[1]
)


def visible(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def unescaped(content):
    return re.sub(r"\\([^A-Za-z0-9\s])", r"\1", content)


@pytest.mark.parametrize("text", PLAIN)
def test_plain_text_is_not_taken_for_markdown(text):
    assert not has_markup(parse(text))
    assert visible(telegram.to_html(text)) == text
    assert unescaped(discord.to_content(text)) == text
    assert slack.to_payload(text) == {"text": html.escape(text, quote=False), "mrkdwn": False}
    assert ntfy.as_plain_text(text) == text


def test_a_reply_in_each_dialect():
    assert telegram.to_html(REPLY) == (
        "<b>News</b>\n<b>Two</b> <i>new</i> <s>old</s> <code>a&lt;b</code> "
        '<a href="https://x.org/?a=1&amp;b=2">PR</a>\n'
        '<pre><code class="language-py">if a &lt; b: *c*</code></pre>'
    )
    assert slack.to_payload(REPLY)["text"] == (
        "*News*\n*Two* _new_ ~old~ `a&lt;b` <https://x.org/?a=1&amp;b=2|PR>\n"
        "```\nif a &lt; b: *c*\n```"
    )
    assert discord.to_content(REPLY) == REPLY
    assert "**" in REPLY and "**" not in ntfy.as_plain_text(REPLY)


@pytest.mark.parametrize(
    ("text", "markup"),
    [
        ("- **Note:** see (*this*), _that_.", "- <b>Note:</b> see (<i>this</i>), <i>that</i>."),
        ("这是**重要**的", "这是<b>重要</b>的"),
        ("# A **big** day", "<b>A big day</b>"),
        ("***both***", "<i><b>both</b></i>"),
        ("ask @someone, me@example.org", "ask <code>@someone</code>, me@example.org"),
        ('[a](http://x/"onclick)', '<a href="http://x/&quot;onclick">a</a>'),
        ("````\n```\nx\n```\n````", "<pre>```\nx\n```</pre>"),
        ("```\nnever closed", "<pre>never closed</pre>"),
        (TABLE, "<pre>Name  N\n----  --\n東京  1\nBern  22</pre>"),
    ],
)
def test_telegram_markup(text, markup):
    assert telegram.to_html(text) == markup


def test_plain_text_beside_markup_is_protected():
    text = "**Changed** __init__.py and 2*3*4"
    assert discord.to_content(text) == r"**Changed** \_\_init\_\_.py and 2\*3\*4"
    assert slack.to_payload(text)["text"] == "*Changed* `__init__.py` and 2*3*4"
    assert ntfy.as_plain_text(text) == "Changed __init__.py and 2*3*4"
    assert (
        ntfy.as_plain_text("**a** <tag> [b](https://c.example)") == "a <tag> b (https://c.example)"
    )


def test_a_fence_inside_a_block_does_not_end_it_in_discord():
    assert discord.to_content("````\n```\n@x\n````").count("```") == 2


@pytest.mark.parametrize("unit", ["[", "*a ", "a* ", "*a* ", "`", "[a](", "~~a", "|-", "_", "!["])
def test_repeated_marks_neither_hang_nor_overflow_the_stack(unit):
    for text in (unit * (4000 // len(unit)), "*a " * 600 + unit + " a*" * 600):
        assert visible(telegram.to_html(text)).count("a") == text.count("a")


@settings(max_examples=120)
@given(texts)
def test_rendered_parts_fit_and_keep_every_word(text):
    for part in split(text, telegram.LIMIT, None):
        markup = telegram.to_html(part)
        assert TelegramServer().is_well_formed(markup)
        assert utf16_size(visible(markup)) <= 4096
        assert markup.count("w0rd") == part.count("w0rd")
    for part in split(text, discord.LIMIT, None):
        content = discord.to_content(part)
        assert utf16_size(content) <= 2000 and content.count("w0rd") == part.count("w0rd")
    for part in split(text, slack.LIMIT, None):
        sent = slack.to_payload(part)["text"]
        assert utf16_size(sent) <= 4000 and not re.search("<(?!http)", sent)


@given(texts)
def test_text_without_markup_is_shown_exactly(text):
    if not has_markup(parse(text)):
        assert visible(telegram.to_html(text)) == text
