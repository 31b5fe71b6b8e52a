from itertools import pairwise

import pytest

from cron.values import is_plainly_version, learn, version, yes_no


def test_versions_are_in_the_order_of_their_releases():
    texts = "1.9|v1.12|log4j 2.17|5.1.0-nightly.3|5.1.0-beta.2|5.1.0-beta.10|5.1.0rc1|5.1.0|5.1.1+a"
    assert all(version(a) < version(b) for a, b in pairwise(texts.split("|")))
    assert version("v5.1.0") == version(5.1) == version("5.1-alpine")
    assert version("latest") is version(None) is version(True) is None


def test_only_some_texts_are_plainly_versions():
    assert all(map(is_plainly_version, ["v2", "1.2.3", "1.0-rc1", "Go 1.22.1", "120.0.6099.109"]))
    others = ["1.9", "1.250.000", "28.04.2027", "12.03.27", "192.168.0.1", "5 pre-orders", 1.9]
    assert not any(map(is_plainly_version, others))


def test_a_column_of_versions_is_remembered():
    assert learn(["1.12"], before=learn(["1.9", "1.8", "1.8.1"])).is_version
    assert not learn(["1.9", "1.12"]).is_version
    assert not learn(["1.3.27", "12.03.27", "28.04.27"]).is_version


@pytest.mark.parametrize(
    ("answer", "values"),
    [
        (True, ["Yes", " ja ", "WAHR", "SI", "Да", "✔️", "1", 1, True]),
        (False, ["no", "nein", "FAUX", "HAYIR", "off", "0", 0, False]),
        (None, ["N/A", "", "maybe", "no idea", None, [], float("nan")]),
    ],
)
def test_yes_and_no(answer, values):
    assert [yes_no(value) for value in values] == [answer] * len(values)
