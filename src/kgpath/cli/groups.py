"""Options that come together, such as those for reading a graph. A command takes a group as one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any


def with_groups_spelled_out(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it: a parameter whose type is a dataclass becomes an option for each field.

    A field that two groups have is one option, and both get its value.
    """
    groups: dict[str, type] = {}
    parameters: dict[str, inspect.Parameter] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation) and isinstance(parameter.annotation, type):
            groups[name] = parameter.annotation
            parameters.update(inspect.signature(parameter.annotation).parameters)
        else:
            parameters[name] = parameter

    @wraps(command)
    def spelled_out(**given: Any) -> None:
        arguments = {}
        for name in inspect.signature(command).parameters:
            if name in groups:
                arguments[name] = groups[name](**{field.name: given[field.name] for field in fields(groups[name])})
            else:
                arguments[name] = given[name]
        command(**arguments)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters.values()]
    spelled_out.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    spelled_out.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return spelled_out
