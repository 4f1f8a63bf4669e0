"""Objects of classes that are not halfknown's, packed by skops.

skops builds an object only if the reader trusts its type. It stores each object's internals, so an
archive is sure to open only under the library versions that made it. Those are kept with it.
"""

import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from halfknown.core.errors import InputError
from halfknown.core.stored import array, stored

# skops keeps their arrays in formats that do not change between versions.
_STABLE = {"numpy", "scipy"}


@stored("own-learner", content=array("N", "uint8"))
@dataclass(frozen=True)
class SkopsArchive:
    content: NDArray[np.uint8]
    skops_version: str
    versions: dict[str, str]  # of the objects' libraries, by the names that they are imported under

    @classmethod
    def pack(cls, objects: Any) -> Self:
        content = _skops_io().dumps(objects)
        versions = installed_versions(_skops_io().get_untrusted_types(data=content))
        return cls(np.frombuffer(content, np.uint8), import_module("skops").__version__, versions)

    def types_to_trust(self) -> list[str]:
        """The full names of those that skops does not trust by itself. Nothing is built."""
        return _skops_io().get_untrusted_types(data=self.content.tobytes())

    def unpack(self, trusted: list[str]) -> Any:
        return _skops_io().loads(self.content.tobytes(), trusted=trusted)


def require_skops(purpose: str) -> None:
    try:
        _skops_io()
    except ImportError:
        raise InputError(
            f"{purpose} needs skops; install halfknown with its extra, as in pip install "
            "'.[skops]'."
        ) from None


def installed_versions(type_names: Iterable[str]) -> dict[str, str]:
    """Of scikit-learn and of these types' libraries. They are imported, so they must be trusted.

    A library without a `__version__`, such as the user's own script, is left out.
    """
    libraries = {"sklearn", *(name.partition(".")[0] for name in type_names)}
    modules = map(import_module, sorted(libraries - _STABLE - sys.stdlib_module_names))
    return {m.__name__: str(m.__version__) for m in modules if hasattr(m, "__version__")}


def trusted_names(trusted: Any) -> list[str]:
    """From what the user gave: full names, or the classes and functions themselves."""
    if isinstance(trusted, Collection) and not isinstance(trusted, str):
        names = [_full_name(each) for each in trusted]
        if all(names):
            return names
    raise InputError(
        f"trusted is {trusted!r}; give a list of classes or of their full names, such as "
        "['sklearn.tree._tree.Tree']. Without trusted, load names those that a file needs."
    )


def _full_name(named: Any) -> str:
    if isinstance(named, str):
        return named
    if callable(named) and hasattr(named, "__name__"):
        return f"{getattr(named, '__module__', '')}.{named.__name__}"
    return ""


def _skops_io() -> Any:
    return import_module("skops.io")  # late, since skops is an extra
