"""Rules of the design that import-linter cannot see."""

import ast
import re
from pathlib import Path

import halfknown

SOURCE = Path(halfknown.__file__).parent


def files(*, outside, suffixes=(".py",)):
    for path in SOURCE.rglob("*"):
        if path.suffix in suffixes and path.relative_to(SOURCE).parts[0] not in outside:
            yield path.relative_to(SOURCE).as_posix(), path.read_text("utf-8")


def test_no_flag_is_named_outside_the_command_line():
    found = {
        name: flags
        for name, text in files(outside=["cli"], suffixes=(".py", ".html"))
        if (flags := re.findall(r"(?<![-\w])--[a-z][-a-z]+", text))
    }
    assert found == {}


def test_only_the_model_file_reads_what_is_private_to_an_estimator():
    private = {
        node.attr
        for name, text in files(outside=[])
        if name.startswith("estimators/")
        for node in ast.walk(ast.parse(text))
        if is_attribute_of_self(node) and re.match("_[a-z]", node.attr)
    }
    found = [
        (name, node.attr)
        for name, text in files(outside=["estimators", "storage"])
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Attribute)
        and node.attr in private
        and not is_attribute_of_self(node)
    ]
    assert len(private) > 10
    assert found == []


def is_attribute_of_self(node):
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
