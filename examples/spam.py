"""Plays the people in the spam example, by the true labels of the SMS Spam Collection.

python examples/spam.py report   # writes messages.csv, in which 40 spam messages are reported
python examples/spam.py check    # fills in spam/audit.csv
"""

import sys

import polars as pl

from halfknown import hide_labels

layout = {"separator": "\t", "quote_char": None, "has_header": False}
table = pl.read_csv("SMSSpamCollection", new_columns=["kind", "message"], **layout)
is_spam = (table["kind"] == "spam").to_numpy()

if sys.argv[1:] == ["report"]:
    reported = hide_labels(is_spam, keep=40, random_state=0)
    table.select("message", reported=reported).write_csv("messages.csv")
elif sys.argv[1:] == ["check"]:
    sheet = pl.read_csv("spam/audit.csv")
    answers = pl.Series(["yes" if is_spam[row] else "no" for row in sheet["row"]])
    sheet.with_columns(positive=answers).write_csv("spam/audit.csv")
else:
    sys.exit(__doc__)
