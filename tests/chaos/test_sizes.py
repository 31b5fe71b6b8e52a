from tests.chaos.sizes import sizes


def test_every_line_of_a_large_change_is_read_or_told_of(tmp_path):
    report = sizes(tmp_path, seed=3, changes=8, lines=(1, 400, 1500))
    assert not report.broken, report.markdown()


def test_a_gateway_that_forgets_a_remainder_is_caught(tmp_path):
    report = sizes(tmp_path, seed=3, changes=2, lines=(400,), sabotage=["forget_the_rest"])
    assert list(report.broken) == ["Every line is read or told of"]
