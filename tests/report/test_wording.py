import numpy as np
import pytest

from halfknown.jobs.report.wording import cell, exact_percent, list_stop, shortened
from halfknown.judging.estimate import Estimate, written


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2649123.22, "2649123.22"),
        (-51.5073509, "-51.5073509"),
        (0.00001234, "0.00001234"),
        (1e16, "10000000000000000"),
        (0.1 + 0.2, "0.3"),
        (float(np.float32(0.1)), "0.1"),
        (2649123.25, "2649123.25"),
        (1e300, "1e+300"),
        (float("inf"), "inf"),
        (2**63 + 1, "9223372036854775809"),
        (None, "blank"),
    ],
)
def test_a_number_is_shown_as_people_write_it(value, text):
    assert cell(value) == text


def test_few_digits_round_only_what_follows_the_point():
    assert [written(x, 3) for x in (12345.6, 0.000012345, 999.7)] == ["12346", "0.0000123", "1000"]
    assert exact_percent(0.125) == "12.5%"


def test_what_is_cut_shows_it_and_keeps_what_differs():
    start = "On a scale from one to five, and thinking of the last twelve months, how would you "
    texts = [f"{start * 2}rate the {thing} of our service?" for thing in ("price", "speed")]
    assert shortened([*texts, "short", "x" * 99], 20) == {
        texts[0]: "On a scale from one …you rate the price of our service?",
        texts[1]: "On a scale from one …you rate the speed of our service?",
        "short": "short",
        "x" * 99: "x" * 20 + "…",
    }


def test_texts_stay_distinct_wherever_they_differ():
    base = "ab " * 200
    texts = {base[:at] + mark + base[at:] for at in range(0, 600, 7) for mark in "xy"}
    texts |= {base[:at] for at in range(600)}
    short = shortened(texts, 80)
    assert len(set(short.values())) == len(texts)
    assert all(form == text or "…" in form for text, form in short.items())


def test_finds_and_false_alarms_add_up_at_both_ends():
    text = list_stop(151, 0.5, Estimate(103.5, 80.0, 140.0), 200)["text"]
    said = [text[key] for key in ("finds", "range", "alarms", "alarms-range")]
    assert said == ["104", "80 to 140", "47", "11 to 71"]
