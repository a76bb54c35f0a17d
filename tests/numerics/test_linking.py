import numba
import numpy as np
import pytest
from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.errors import TypingError

from kgpath.numerics import linking
from kgpath.numerics.kernels import inlined, inner

only_if_linking = pytest.mark.skipif(
    numba.version_info.short > linking.NEWEST_CHECKED, reason="This Numba gets njit. Try a higher NEWEST_CHECKED."
)


@pytest.fixture(params=["linked", "njit"])
def either_way(request, monkeypatch):
    if request.param == "njit":
        monkeypatch.setattr(linking, "NEWEST_CHECKED", (0, 0))


@pytest.mark.usefixtures("either_way")
def test_nested_calls_take_arrays_keywords_and_defaults():
    @inlined
    def scaled(value, factor=2, shift=0):
        return value * factor + shift

    @inner
    def ends(values):
        return scaled(values[0]), scaled(values[-1], shift=1)

    caller = njit(lambda values: ends(values))
    assert caller(np.array([1, 2, 3])) == (2, 7)
    assert caller(np.array([0.25, 0.5])) == (0.5, 2.0)


@pytest.mark.usefixtures("either_way")
def test_an_error_that_a_callee_raises_reaches_python():
    @inner
    def checked(value):
        if value < 0:
            raise ValueError("negative")
        return value

    with pytest.raises(ValueError, match="negative"):
        njit(lambda value: checked(value))(-1)


@pytest.mark.usefixtures("either_way")
def test_a_mistake_in_a_callee_is_named():
    @inner
    def mistaken(value):
        return value.no_such_field

    with pytest.raises(TypingError, match="no_such_field"):
        njit(lambda value: mistaken(value))(1)


@pytest.mark.usefixtures("either_way")
def test_a_callee_that_needs_a_constant_gets_it():
    @inner
    def item(pair, position):
        return pair[position]

    assert njit(lambda pair: item(pair, 1))((1, 2.5)) == 2.5


@only_if_linking
def test_constant_arguments_share_one_compilation(monkeypatch):
    compiled = []
    compile_once = linking._compile
    monkeypatch.setattr(linking, "_compile", lambda *call: compiled.append(call) or compile_once(*call))

    @inner
    def doubled(value):
        return 2 * value

    assert njit(lambda value: doubled(0) + doubled(-1) + doubled(value))(5) == 8
    assert len(compiled) == 1


@only_if_linking
@pytest.mark.parametrize("step", ["_optimize_functions", "_optimize_final_module", "_finalize_specific"])
def test_only_the_caller_is_optimised_and_gets_machine_code(monkeypatch, step):
    names = []
    original = getattr(JITCodeLibrary, step)

    def recorded(library, *arguments):
        names.append(library.name.rpartition(".")[2])
        original(library, *arguments)

    monkeypatch.setattr(JITCodeLibrary, step, recorded)

    @inner
    def callee(value):
        return value + 1

    @njit
    def caller(value):
        return callee(value)

    assert caller(1) == 2
    assert "caller" in names
    assert "callee" not in names
