"""Prints what `make test-lowest` installs: each dependency at its lower bound, and the tools."""

import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
project = settings["project"]
for group in project["dependencies"], *project["optional-dependencies"].values():
    print(*(requirement.replace(">=", "==") for requirement in group), sep="\n")
print(*settings["dependency-groups"]["dev"], sep="\n")
