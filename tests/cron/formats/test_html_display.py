import pytest

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.html import html_to_text
from cron.formats.reader import Reader
from cron.values import number

NOTICE = "Fully booked"


def text(markup, selector=None):
    return html_to_text(markup.encode(), None, selector)


def table(markup, css, *fields):
    spec = JobSpec(monitor_css=css, monitor_field=fields)
    return Reader(spec).table(Document(markup.encode(), "text/html", "http://127.0.0.1/"))


@pytest.mark.parametrize(
    "old",
    [
        "<s>£80</s>",
        "<del><b>£</b>80</del>",
        "<strike><s>£80</s></strike>",
        "<b style='text-decoration: LINE-THROUGH'>£80</b>",
        "<b class='small line-through'>£80</b>",
    ],
)
def test_a_struck_price_is_marked_and_is_not_the_price(old):
    assert text(f"{old} £45") == "~~£80~~ £45"
    assert number(text(f"{old} £45")) == 45


def test_a_selector_that_reaches_into_struck_text_finds_it_struck():
    page = "<li><del><b class=sum>80</b></del><ins><b class=sum>45</b></ins></li>"
    assert table(page, "li", "price=.sum").items[0].fields == {"price": "~~80~~, 45"}
    assert text("<del><p>One <i>day</i><p>Two</del>") == "~~One day~~\n~~Two~~"
    assert text("<a class=hover:line-through>80</a>") == "80"


@pytest.mark.parametrize("how", ["hidden", "style='color:red; DISPLAY : none'"])
@pytest.mark.parametrize(
    "notice", ["<p {}>Fully booked</p>", "<div {}><img alt='Fully booked'></div>"]
)
def test_hidden_text_is_not_read(how, notice):
    assert text("<h1>Visits</h1>" + notice.format("")) == "Visits\nFully booked"
    assert text("<h1>Visits</h1>" + notice.format(how)) == "Visits"


def test_a_hidden_selection_says_so_and_can_be_asked_for():
    page = "<div hidden><p class=note>Fully booked</p></div>"
    assert text(page, ".note") == "(hidden)"
    assert text(page, "[hidden] .note") == NOTICE
    assert table(page, ".note").items == []
    assert "[hidden]" in table(page, ".note").hints[0]
    assert table("<p hidden data-n=7>", "p", "n=@data-n").items[0].fields == {"n": "7"}


@pytest.mark.parametrize(
    "page",
    [
        "<details><summary>More</summary>{}</details>",
        "<div hidden=until-found>{}</div>",
        "<div role=tabpanel hidden>{}</div>",
        "<div class='tab-pane' style='display:none'>{}</div>",
        "<div class=faqAccordionBody hidden>{}</div>",
        "<button aria-controls=a>Open</button><hr><div id=a hidden>{}</div>",
        "<a href=#a>Open</a><hr><div id=a hidden>{}</div>",
        "<b onclick=\"show('a')\">Open</b><hr><div id=a hidden>{}</div>",
        "<h3><button aria-expanded=false>Open</button></h3><div hidden>{}</div>",
        "<ul><li>a<li>b<li>c<li hidden>{}</ul><button>Show all</button>",
        "<body style='display:none'>{}",
        "<div hidden id=S:0>{}</div>",
    ],
)
def test_a_collapsed_section_is_read(page):
    assert NOTICE in text(page.format(NOTICE))


def test_a_long_hidden_section_is_read_and_hiding_it_is_a_change():
    words = "Terms apply. " * 50
    assert text(f"<div hidden>{words}</div>") == text(f"<div>{words}</div>") + " (hidden)"


def test_a_hidden_row_is_no_item_but_a_hidden_header_still_names_fields():
    page = "<table><thead hidden><tr><th>Day<tbody><tr><td>Mon<tr hidden><td><a href=/2>Tue</a>"
    assert [item.fields for item in table(page, "tr").items] == [{"Day": "Mon"}]


@pytest.mark.parametrize("inside", ["<iframe src=/count />", "<p>Turn on <b>scripts", "<div>", ""])
@pytest.mark.parametrize("start", ["<head>", "<body>"])
def test_a_tag_that_a_noscript_leaves_open_hides_nothing_after_it(start, inside):
    assert text(f"{start}<noscript>{inside}</noscript><div>{NOTICE}</div>") == NOTICE


def test_a_selector_reaches_into_a_noscript():
    page = "<body><noscript><div><table><tr><td>One &amp; two</table></div></noscript>"
    assert text(page, "noscript > div tr") == "One & two"


def test_the_values_of_a_form_are_read():
    page = """<p>Seats <input value=4><input type=hidden value=token><input type=password value=x>
    <p><input type=checkbox checked value=1>Window <input type=radio>Aisle
    <select><option disabled>9:00<option selected>10:00<option>11:00</select>
    <p><textarea>Note</textarea> <input type=submit value=Book disabled>"""
    assert text(page).splitlines() == [
        *("Seats 4", "[x] Window Aisle", "9:00 (disabled)", "10:00 (selected)", "11:00"),
        "Note Book (disabled)",
    ]
    assert text(page, ":checked:not(option), [type=hidden]") == "token\n1"


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("<a href=/7><div><p>Flat</p></div></a>", "/7"),
        ("<p data-href=/7>Flat</p>", "/7"),
        ("<p><a href=#top>Flat</a> <a href=#/7>See</a></p>", "/#/7"),
    ],
)
def test_an_item_has_the_link_that_a_click_on_it_follows(page, link):
    assert table(page, "p").items[0].link == "http://127.0.0.1" + link


def test_an_item_does_not_hold_the_items_inside_it():
    page = "".join(f"<div class=post><h2>Post {n}</h2><a href=/{n}>Read</a>" for n in range(1000))
    assert [item.fields["text"] for item in table(page, ".post").items] == [
        f"Post {n} Read" for n in range(1000)
    ]
    assert table(page, ".post", "title=h2").items[0].fields == {"title": "Post 0"}


def test_a_table_has_the_language_of_its_page():
    page = "<!doctype html><html class=a LANG='de-AT'><p>1.299"
    assert table(page, "p").language == "de-AT"
    assert Reader(JobSpec(monitor_text=True)).whole(Document(page.encode())).language == "de-AT"
    assert table("<p lang=de>1", "p").language == ""


def flat(classes, name):
    return f"<li class='{classes}'><h3>{name}</h3> <b class=price>600</b></li>"


@pytest.mark.parametrize(
    ("css", "row", "is_told"),
    [
        ("li.flat", flat("flat-new", "Mill"), True),
        ("li.flat", flat("flat-new row", "Mill"), True),
        ("ul .flat h3", flat("listing", "Mill"), True),
        ("li.flat", flat("advert", "Mill"), False),
        ("li.flat", flat("flat-header", "Mill"), False),
        ("li.flat", "<li class=hint><a href=/><i>Save</i></a> this <em>search</em></li>", False),
        ("li.flat", flat("flat-new' hidden='", "Mill"), False),
        ("li.flat.row", flat("flat sold", "Mill"), False),
        ("li.flat:first-child", flat("flat-new", "Mill"), False),
    ],
)
def test_rows_that_look_like_the_items_are_told_of(css, row, is_told):
    page = f"<ul>{flat('flat row', 'Elm')}{row}{flat('flat row', 'Oak')}</ul>"
    assert table(page, css).left_out == (("Mill 600",) if is_told else ())


def test_rows_are_told_of_when_all_have_the_new_class():
    assert table(f"<ul>{flat('flat-new', 'Mill')}</ul>", "ul li.flat").left_out == ("Mill 600",)


@pytest.mark.parametrize("key", [0x56, 0xEC])
def test_an_address_that_is_scrambled_anew_each_time_reads_the_same(key):
    code = bytes([key, *(byte ^ key for byte in "büro@x.test".encode())]).hex()
    span = f'<span class="__cf_email__" data-cfemail="{code}">[email&#160;protected]</span>'
    card = f'<li>Write to <a href="/cdn-cgi/l/email-protection#{code}">{span}</a></li>'
    assert text(card) == "Write to büro@x.test"
    (item,) = table(card, "li", "mail=a@href").items
    assert item.fields["mail"] == "mailto:büro@x.test"
    assert code not in repr(item)


@pytest.mark.parametrize("code", ["", "5", "zz", "56"])
def test_an_address_that_cannot_be_unscrambled_stays(code):
    assert text(f'<a data-cfemail="{code}">[protected]</a>') == "[protected]"
