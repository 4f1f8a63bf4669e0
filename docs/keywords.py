"""A Griffe extension that shows a job's keywords, which its source takes from a dataclass."""

import inspect

import griffe


class Keywords(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        if any("called_as" in str(decorator.value) for decorator in func.decorators):
            live = griffe.dynamic_import(func.path)
            func.docstring.value = inspect.getdoc(live)
            func.parameters = griffe.Parameters(
                *map(_parameter, inspect.signature(live).parameters.values())
            )


def _parameter(given):
    default = None if given.default is given.empty else repr(given.default)
    kind = griffe.ParameterKind[given.kind.name.lower()]
    return griffe.Parameter(given.name, kind=kind, default=default)
