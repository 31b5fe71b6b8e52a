import json

import pytest


@pytest.fixture
def judge(job, tmp_path):
    def tick(text, *args, field="current"):
        (tmp_path / "input").write_text(json.dumps({"previous": None, field: text}))
        return job("price_below.py", *args, WAKEGATE_INPUT=tmp_path / "input").tick()

    return tick


@pytest.mark.parametrize(
    ("text", "price"),
    [
        ("$1,299.00", "1299.00"),
        ("1.299,00\u00a0€\r\n", "1299.00"),
        ("1\u202f299,5", "1299.5"),
        ("CHF 1'299.50", "1299.50"),
        ("Rs.1,29,999", "129999"),
        ("1.299.000", "1299000"),
        ("0.299", "0.299"),
        ("~~£80~~ £45", "45"),
        ("Model 3, 20% off: now $299.", "299"),
        ("299,- € (299,00 €)", "299"),
    ],
)
def test_prices_as_shops_write_them(judge, text, price):
    assert judge(text, "9999999").report == f"The price is {price}, under 9999999."


def test_only_under_the_limit_wakes_and_it_is_one_condition(judge):
    assert judge("300.00", "$300").quiet
    assert judge("299.99", "300").gate["key"] == judge("250", "300").gate["key"]


def test_the_decimal_sign_settles_an_ambiguous_price(judge):
    assert "could be 1299 or 1.299" in judge("$1,299", "300").failure
    assert judge("$1,299", "300", "--decimal=.").quiet
    assert "1.299" in judge("1,299 €", "1.50", "--decimal=,").report


def test_a_pattern_picks_one_of_several(judge):
    assert "several prices (399; 299)" in judge("was $399, now $299", "300").failure
    assert "is 299," in judge("was $399, now $299", "300", r"--pattern=now (\S+)").report


def test_a_runs_context_is_judged_too(judge):
    assert "is 12.5," in judge({"price": 12.5}, "300", field="context").report


@pytest.mark.parametrize(
    ("text", "limit", "cause"),
    [
        ("Sold out", "300", "no price"),
        ("$.99", "300", "no price"),
        ("1.2.3", "300", "not a price"),
        ("5", "cheap", "not a price"),
        (None, "300", "--monitor-url"),
    ],
)
def test_what_cannot_be_judged_is_an_error(judge, text, limit, cause):
    assert cause in judge(text, limit).failure
