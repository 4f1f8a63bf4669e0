"""Every public name has a numpydoc docstring that a newcomer can work from."""

import dataclasses
import doctest
import inspect
import re
from typing import NoReturn

import pytest

import halfknown
import halfknown.torch

PUBLIC = {
    f"{module.__name__}.{key}": getattr(module, key)
    for module in (halfknown, halfknown.plots, halfknown.torch)
    for key in module.__all__
}
CLASSES = {name: thing for name, thing in PUBLIC.items() if inspect.isclass(thing)}
FUNCTIONS = {name: thing for name, thing in PUBLIC.items() if inspect.isfunction(thing)}


def own_members(cls):
    """Public methods and properties, without those of scikit-learn, torch and Python."""
    for key in dir(cls):
        member = inspect.getattr_static(cls, key)
        function = member.fget if isinstance(member, property) else member
        function = getattr(function, "__func__", function)
        ours = inspect.isfunction(function) and function.__module__.startswith("halfknown")
        if key[0] != "_" and ours:
            yield key, member if isinstance(member, property) else function


METHODS = {
    f"{name}.{key}": member
    for name, cls in CLASSES.items()
    for key, member in own_members(cls)
    if not isinstance(member, property)
}
RESULTS = {
    name: cls
    for name, cls in CLASSES.items()
    if dataclasses.is_dataclass(cls) or issubclass(cls, tuple | str)
}
CONSTRUCTORS = {
    name: cls
    for name, cls in CLASSES.items()
    if name not in RESULTS and not issubclass(cls, Exception)
}


def each(things):
    return pytest.mark.parametrize("thing", things.values(), ids=things.keys())


def section(thing, title):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")


def described(thing, title):
    """The names in a section that have an indented description beneath them."""
    heads = re.findall(r"^(\S.*)\n {4}\S", section(thing, title), flags=re.M)
    return {name.strip(" *") for head in heads for name in head.split(" : ")[0].split(",")}


@each(PUBLIC | METHODS)
def test_the_first_line_is_a_sentence_of_its_own(thing):
    summary = inspect.cleandoc(thing.__doc__ or "").split("\n\n")[0]
    assert summary.endswith(".")
    assert "\n" not in summary


@each(FUNCTIONS | METHODS | CONSTRUCTORS)
def test_each_parameter_is_described_and_no_other(thing):
    parameters = set(inspect.signature(thing).parameters) - {"self", "cls"}
    assert described(thing, "Parameters") == parameters


@each(FUNCTIONS | METHODS)
def test_what_is_returned_is_described(thing):
    returns = inspect.signature(thing).return_annotation not in (None, "None", NoReturn)
    assert bool(described(thing, "Returns")) == returns


@each(RESULTS)
def test_each_field_of_a_result_is_described(thing):
    fields = {name for name in inspect.get_annotations(thing) if name[0] != "_"}
    assert fields <= described(thing, "Attributes")


@each(CLASSES)
def test_each_property_is_described(thing):
    bare = {key for key, member in own_members(thing) if not member.__doc__}
    assert bare <= described(thing, "Attributes")


@each(PUBLIC)
def test_there_is_an_example(thing):
    """pytest runs it, as a doctest of the source."""
    assert doctest.DocTestParser().get_examples(section(thing, "Examples"))
