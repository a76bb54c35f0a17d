"""Small jobs for the tests of pools. They stand here, since no worker can import a test's own module."""

import os
from functools import partial

from kgpath.support.errors import InputError


def pack(number):
    return partial(unpack, number)


def unpack(number, folder):
    if number < 0:
        raise InputError("It is negative.")
    (folder / "number").write_text(str(number))
    return number


def times(factor, shared):
    return factor * shared


def die(shared):
    os._exit(1)


def die_once(mark, shared):
    if not mark.exists():
        mark.touch()
        os._exit(1)
    return shared


def refuse(shared):
    raise InputError("On purpose.")
