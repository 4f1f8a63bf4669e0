"""Reading a file of a results folder."""

import json
from pathlib import Path
from typing import Any

from halfknown.checking.sheet import ROW
from halfknown.core.errors import InputError

__all__ = ["ROW", "read_json"]


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}); give the folder that `find` wrote."
        ) from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged; restore it, or run `find` again.")
    return content
