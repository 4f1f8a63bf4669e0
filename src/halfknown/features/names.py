"""Column names: making them unique, and finding the one that the user means."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from halfknown.core.errors import InputError, listing, suggestion


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def folded(text: str) -> str:
    """The same for texts that differ only in case, spacing or the width of their letters."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def squeezed(name: str) -> str:
    """The same for Monthly Charges, monthly_charges and NumPy's # MonthlyCharges."""
    return folded(name).removeprefix("# ").replace(" ", "").replace("_", "")


def unique_names(header: Iterable[str]) -> list[str]:
    """A blank name becomes 'column 3', and the second 'a' becomes 'a (2)'."""
    given = [tidy(name) or f"column {j + 1}" for j, name in enumerate(header)]
    taken, names = set(given), []
    seen: Counter[str] = Counter()
    for name in given:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


class Names:
    """Looks names up exactly, or failing that regardless of case and spacing."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._alike: dict[str, list[str]] = {}
        for name in names:
            self._alike.setdefault(squeezed(name), []).append(name)

    def get(self, name: str) -> str | None:
        if tidy(name) in self._names:
            return tidy(name)
        alike = self._alike.get(squeezed(name), [])
        return alike[0] if len(alike) == 1 else None

    def split(self, text: str) -> list[str]:
        """Names between commas, unless the whole text is one."""
        return [text] if self.get(text) else text.split(",")

    def require(self, name: str, purpose: str) -> str:
        if (found := self.get(name)) is not None:
            return found
        if alike := self._alike.get(squeezed(name)):
            raise InputError(
                f"{name!r} could be any of {listing(alike)} for {purpose}; spell it exactly."
            )
        raise InputError(
            f"There is no column {name!r} for {purpose}; {suggestion(name, self._names)}"
        )


def count_matches(rows: Iterable[Iterable[str]], names: Iterable[str]) -> list[int]:
    """How many of the names each row holds."""
    wanted = set(map(squeezed, names))
    longest = 4 * max(map(len, wanted), default=0)
    cells = ({cell for cell in row if len(cell.strip()) <= longest} for row in rows)
    return [len(wanted.intersection(map(squeezed, row))) for row in cells]
