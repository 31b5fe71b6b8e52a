import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cron.support.errors import Refusal
from cron.values import Notation, check_locale, describe, learn, number, numbers


@pytest.mark.parametrize(
    ("value", "readings"),
    [
        ("$1,299.00", [1299]),
        ("1.299,50 €", [1299.5]),
        ("1 299,50 kr", [1299.5]),
        ("CHF 1'299.50", [1299.5]),
        ("1,234,567", [1234567]),
        ("1.234.567", [1234567]),
        ("₹1,23,456", [123456]),
        ("12,99", [12.99]),
        ("0.125", [0.125]),
        ("0,125", [0.125]),
        ("1234.567", [1234.567]),
        ("-$5", [-5]),
        ("−3.5 °C", [-3.5]),
        ("–12", [-12]),
        ("A-5", [5]),
        (".5", [0.5]),
        ("1e3", [1000]),
        ("Only 3 left, of 12.", [3]),
        ("1.1k stars", [1100]),
        ("$3M", [3e6]),
        ("2.5 Million", [2.5e6]),
        ("2 Mio.", [2e6]),
        ("1,5 Mrd. €", [1.5e9]),
        ("2 mln zł", [2e6]),
        ("3 тыс.", [3000]),
        ("2 mil millones", [2e9]),
        ("₹2 lakh", [2e5]),
        ("3万円", [30_000]),
        ("1億2000万円", [1.2e8]),
        ("1万2000円", [12_000]),
        ("£5m", [5e6]),
        ("$1.2B", [1.2e9]),
        ("2 M€", [2e6]),
        ("2 M", [2, 2e6]),
        ("2 bin", [2000, 2]),
        ("£5 T-shirt", [5]),
        ("5 min", [5]),
        ("500 B", [500]),
        ("(12)", [12, -12]),
        ("($1,200.50)", [-1200.5, 1200.5]),
        ("Inbox (12)", [12]),
        ("Was £80 now £45", [80, 45]),
        ("Was 80.00 now 45.00", [80, 45]),
        ("-44% 45 €", [-44, 45]),
        ("£2.50 (£5.00/kg)", [2.5]),
        ("€45 ($49)", [45]),
        ("4.5 out of 5", [4.5]),
        ("5km", [5]),
        ("5m ago", [5]),
        ("2.349,- €", [2349]),
        ("2.349,–", [2349]),
        ("1.299 €", [1299]),
        ("EUR 1.299", [1299]),
        ("R$ 1.299", [1299]),
        ("$1,299", [1299]),
        ("19€95", [19.95]),
        ("$19 .95", [19.95]),
        ("19, 95 €", [19.95]),
        ("-\u200e5", [-5]),
        ("1\u200b299 €", [1299]),
        ("３，４００円", [3400]),
        ("١٢٫٥", [12.5]),
        ("1,799 €/l", [1.799]),
        ("~~£80~~ £45", [45]),
        ("28.04.2027: 12 places", [12]),
        ("1,2,3", [1]),
        (1.299, [1.299]),
        ("1.299", [1.299, 1299]),
        ("1,299", [1299, 1.299]),
        ("３，４００", [3400, 3.4]),
        ("$3.499", [3.499, 3499]),
        ("1.299 KWD", [1.299, 1299]),
        ("1.299 MPH", [1.299, 1299]),
        ("~~£80~~", []),
        ("1.2.3", []),
        ("none", []),
        (None, []),
        (float("nan"), []),
    ],
)
def test_a_cell_alone(value, readings):
    assert list(numbers(value)) == readings
    assert number(value) == (readings[0] if readings else None)


@pytest.mark.parametrize(
    ("cells", "around", "readings"),
    [
        (["3.100", "1.250.000"], {}, [3100]),
        (["1,085", "1,09"], {}, [1.085]),
        (["1.299", "2.349,-"], {}, [1299]),
        (["1.299", "5.499 €"], {}, [1299]),
        (["1.299", "1,5", "2.5"], {}, [1.299, 1299]),
        (["1.299", "28.04.2027", None, 1.5], {}, [1.299, 1299]),
        (["1.299", "1.5"], {"locale": "de"}, [1299]),
        (["1.299", "1.5"], {"before": Notation(decimal=",")}, [1.299]),
        (["1.299"], {"before": Notation(decimal=","), "language": "en"}, [1299]),
        (["1.299"], {"currency": "EUR"}, [1299]),
        (["1.299"], {"language": "de-DE"}, [1299]),
        (["1.299"], {"language": "de-CH"}, [1.299]),
        (["1.299"], {"language": "{{ lang }}"}, [1.299, 1299]),
        (["1,799 €"], {"language": "de"}, [1.799]),
        (["1,799 €", "1,85 €"], {}, [1.799]),
        (["1.299 €"], {"language": "en"}, [1299, 1.299]),
        (["2 Billionen"], {"language": "de"}, [2e12]),
        (["2 Billion"], {"language": "de"}, [2e12]),
        (["2 billion"], {}, [2e9]),
        (["2 mil"], {"locale": "es"}, [2000]),
        (["2 mil."], {"locale": "cs"}, [2e6]),
        (["(12)", "30"], {}, [-12]),
        (["(12)", 30], {}, [-12]),
        (["$(1,200.50)", "$30.00"], {}, [-1200.5]),
        (["1.200,50-", "30,00"], {}, [-1200.5]),
        (["(12)"], {"before": learn(["30"])}, [-12]),
        (["(12)", "(3)", "(140)", "0"], {}, [12]),
        (["(12)", "(3)", "(140)", "1"], {}, [12, -12]),
        (["(12)", "(3)", "(1,204)"], {}, [12]),
        (["(12)", "30", "-4"], {}, [12, -12]),
        (["Was 80 now 45", "30", "12"], {}, [80, 45]),
        (["10B", "4KB"], {}, [10]),
        (["4KB", "10B"], {}, [4000]),
        (["10B", "4M"], {}, [1e10, 10]),
        (["1.2 GB", "700 MB", "650 MB"], {}, [1200]),
        (["2 GiB"], {"before": learn(["900 MiB"])}, [2048]),
        (["850 m", "1,2 km", "3 km"], {}, [0.85]),
        (["1.1 s", "900 ms"], {}, [1100]),
        (["5m", "30s"], {}, [300]),
        (["1 h 10 min", "45 min"], {}, [70]),
        (["2 days", "5 hours"], {}, [48]),
        (["1.5G", "2G", "900M"], {}, [1.5e9]),
        (["€ 950 p/m", "€ 800"], {}, [950]),
        (["$5 c", "$8"], {}, [5]),
        (["95p", "£1.20"], {}, [0.95]),
        (["1080p", "720p"], {}, [1080]),
        (["£5m", "£900k"], {}, [5e6]),
        (["80 m²", "2 km"], {}, [80]),
        (["3 of 12 left", "1 of 5 left"], {}, [3]),
    ],
)
def test_a_column_settles_its_first_cell(cells, around, readings):
    notation = learn(iter(cells), **around)
    assert list(numbers(cells[0], notation)) == readings
    assert msgspec.json.decode(msgspec.json.encode(notation), type=Notation) == notation


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0189.,-–/: ~€$()万ekMv٣²３", max_size=20))
def test_any_text_has_few_readings_and_its_column_adds_none(text):
    assert len(numbers(text)) <= 12
    assert set(numbers(text, learn([text]))[:1]) <= set(numbers(text))


def test_a_notation_is_described():
    assert describe(Notation()) == ""
    assert describe(learn(["1,5"])) == "a decimal comma (1.234,5)"
    assert describe(learn(["28/04/2027"])) == "the day before the month"


def test_an_unknown_locale_is_refused():
    for text in ("de", "en-GB", "pt_BR.UTF-8"):
        check_locale(text)
    for text in ("", "german", "../de", "xx"):
        with pytest.raises(Refusal, match="such as de"):
            check_locale(text)
