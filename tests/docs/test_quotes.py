import pytest

from tests.docs.quotes import is_quoted

PRINTED = """Read 1,500 rows.
  323  over 99%
  78   98%
About 129 are positive, and 3 are not. The prior is 0.42.
"""


@pytest.mark.parametrize(
    ("quote", "holds"),
    [
        ("About 129 are\npositive", True),
        ("About 120 are positive, and 4 are not", True),
        ("Read 1,450 rows.\n  5  99%\n  6  97%", True),
        ("About 110 are positive", False),
        ("Read 500 rows", False),
        ("and 5 are not", False),
        ("The prior is 0.50", False),
        ("  323  80%", False),
        ("About 129 are negative", False),
    ],
)
def test_a_quote_has_the_same_words_and_about_the_same_numbers(quote, holds):
    assert is_quoted(quote, PRINTED) is holds
