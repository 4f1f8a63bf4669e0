"""Which code pages chardet may choose among, if Excel's cp1252 files are all to read right.

Each line adds one code page to those in use, and counts the made-up files that come out as written.
"""

import io
from collections import Counter
from unittest.mock import patch

from halfknown import HalfknownError
from halfknown.core.errors import collecting_issues
from halfknown.tables.formats import encoding

WESTERN = [
    *("München Köln Straße Bonn", "Zürich Málaga Oslo", "Größe Länge", "Müller Smith", "Köln"),
    *("Montréal Besançon Nîmes", "café", "naïve", "Córdoba España", "João Conceição", "Forlì Roma"),
    *("Tromsø Ålesund Malmö", "£5 £12.50", "5€ 300€", "20°C 5µg 10m²", "“good” well—done"),
]
UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-32"]
WORDS = {
    **dict.fromkeys(["cp1252", *UNICODE], WESTERN),
    "cp1250": ["Gdańsk Kraków Wrocław", "Plzeň Ústí Přerov", "Győr Pécs Eger"],
    "cp1251": ["Москва Казань Пермь"],
    "cp1253": ["Αθήνα Πάτρα Λάρισα"],
    "cp1254": ["İstanbul Muğla Eskişehir"],
    "cp1255": ["ירושלים חיפה אשדוד"],
    "cp1256": ["القاهرة الرياض بغداد"],
    "cp1257": ["Rīga Liepāja Cēsis"],
    "cp932": ["東京都 大阪府 さいたま市"],
    "cp949": ["서울특별시 인천 대구"],
    "gb18030": ["北京市 上海市 广州市"],
    "big5": ["臺北市 高雄市 新竹縣"],
}


def texts(words):
    """The words in the header alone, in a few rows, in every row, and only far down."""

    def table(header, cells):
        rows = (f"C{j};{j % 97}.5;{cell};\r\n" for j, cell in enumerate(cells))
        return f"id;amount;{header};bought\r\n" + "".join(rows)

    yield table(";".join(words), ["x"] * 200)
    yield from (table("city", cells) for cells in (words, words * 500, ["x"] * 50_000 + words))


def read_right(name):
    for text in (text for words in WORDS[name] for text in texts(words.split())):
        try:
            with collecting_issues():
                guess = encoding.guess_encoding(io.BytesIO(data := text.encode(name)), "")
            yield data.decode(guess, "replace") == text
        except HalfknownError:
            yield False


if __name__ == "__main__":
    used = encoding._CODE_PAGES
    for extra in [[], *([name] for name in WORDS if name not in used + encoding._UNICODE)]:
        with patch.object(encoding, "_CODE_PAGES", used + extra):
            counts = {name: Counter(read_right(name)) for name in used + extra + UNICODE}
        print(
            *extra or ["in use"],
            *(f"{n} {c[True]}/{c.total()}" for n, c in counts.items()),
            sep="  ",
        )
