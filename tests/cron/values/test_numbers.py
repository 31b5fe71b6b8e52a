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
        ("5km", [5]),
        ("5m ago", [5]),
        ("2.349,- €", [2349]),
        ("2.349,–", [2349]),
        ("1.299 €", [1299]),
        ("EUR 1.299", [1299]),
        ("R$ 1.299", [1299]),
        ("$1,299", [1299]),
        ("19€95", [19.95]),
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
    ],
)
def test_a_column_settles_its_first_cell(cells, around, readings):
    notation = learn(iter(cells), **around)
    assert list(numbers(cells[0], notation)) == readings
    assert msgspec.json.decode(msgspec.json.encode(notation), type=Notation) == notation


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0189.,-–/: ~€$ekMv٣²３", max_size=20))
def test_any_text_has_at_most_two_readings(text):
    assert len(numbers(text)) <= 2
    assert set(numbers(text, learn([text]))) <= set(numbers(text))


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
