"""Whether a page quotes what was printed: the same words, and about the same numbers."""

import re

TOLERANCE = 0.1  # as figures vary with the libraries' versions
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
# Rows of nearly equal score swap places, so a list of the likeliest may name any.
_LISTED_ROW = re.compile(r"^  \S+ +(?:over )?(?=\d+%$)", re.M)


def is_quoted(quote, printed):
    (words, numbers), (all_words, all_numbers) = _parts(quote), _parts(printed)
    for place in re.finditer(re.escape(words), all_words):
        n_before = all_words.count("\0", 0, place.start())
        if all(map(_is_near, numbers, all_numbers[n_before:])):
            return True
    return False


def _parts(text):
    text = " ".join(_LISTED_ROW.sub("row ", text).split())
    return _NUMBER.sub("\0", text), [n.replace(",", "") for n in _NUMBER.findall(text)]


def _is_near(quoted, printed):
    """A small number may be off by one in its last digit, though that is over a tenth of it."""
    last_digit = 10.0 ** -len(quoted.partition(".")[2])
    return abs(float(quoted) - float(printed)) <= max(TOLERANCE * float(printed), 1.5 * last_digit)
