"""Compiling a function as a part of the kernels that call it, and not also on its own.

`njit` has LLVM optimise every function and make machine code of it, and then does both again in each caller, at
every depth. Only a kernel's copy ever runs. Here a function stays LLVM IR until a kernel links it.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

NEWEST_CHECKED = (0, 68)
"""`_Unoptimised` overrides private methods, so a later Numba gets `njit` until the tests have passed with it."""


def linked(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Let compiled code call `function`, which must not call itself. The `options` are those of `njit`."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    if numba.version_info.short > NEWEST_CHECKED:
        return numba.njit(**options)(function)
    parameters = inspect.signature(function)

    @cache
    def compiled(kinds: tuple[types.Type, ...]) -> Any:
        return _compile(function, kinds, options)

    # Numba offers a template plain types first, whereas `njit` compiles `f(0)`, `f(-1)` and `f(n)` apart.
    class Template(AbstractTemplate):
        key = function

        def generic(self, args: tuple, kws: dict) -> Any:
            call = parameters.bind(*args, **kws)
            call.apply_defaults()
            kinds = tuple(kind if isinstance(kind, types.Type) else numba.typeof(kind) for kind in call.args)
            return compiled(kinds).signature.replace(pysig=parameters)

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def emit_call(context: Any, builder: Any, signature: Any, arguments: list) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    return function


def _compile(function: Callable[..., Any], kinds: tuple[types.Type, ...], options: dict) -> Any:
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options | {"nopython": True})
    flags.no_compile = True
    context = cpu_target.target_context
    library = _Unoptimised(context.codegen(), function.__qualname__)
    return compiler.compile_extra(cpu_target.typing_context, context, function, kinds, None, flags, {}, library)


class _Unoptimised(JITCodeLibrary):
    """The IR of a function and of all that it calls, for other libraries to link."""

    def _optimize_functions(self, _: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
