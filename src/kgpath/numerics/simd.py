"""Short float vectors as values in Numba kernels.

A table of `rows` carries its width in its type, so `table[i] += x * other[j]` compiles to a few SIMD instructions
on any processor, with no loop and no temporary array. Every row is rounded alike, wherever it lies, which keeps
tied scores tied. A row of a table is a reference, as in NumPy: `copy` gives its value.
"""

import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from kgpath.numerics.alignment import LINE

_ROW = "simd_row"
_SQUARE = "simd_square"
_FUSED = ("contract",)  # lets LLVM fuse a product with the sum that it goes into
_REGISTER_LANES = 8  # of AVX2, where a shuffle across registers is slow

_operation: Callable[..., Any] = intrinsic


def rows(table: np.ndarray) -> np.ndarray:
    """A float32 table `[..., D]` as vectors `[...]`, in the same memory."""
    return table.view(_record(_ROW, table.shape[-1:]))[..., 0]


def squares(table: np.ndarray) -> np.ndarray:
    """A float32 table `[..., D, D]` as matrices `[...]`, in the same memory."""
    return table.reshape(*table.shape[:-2], -1).view(_record(_SQUARE, table.shape[-2:]))[..., 0]


@cache
def _record(field: str, shape: tuple[int, ...]) -> np.dtype:
    """Cached, since Numba recognises a dtype that it has seen much faster than an equal one."""
    return np.dtype([(field, np.float32, shape)])


class Vector(types.Type):
    """The type of the result of arithmetic on rows."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector({width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _lanes(kind.width))


def _lanes(width: int) -> ir.VectorType:
    return ir.VectorType(ir.FloatType(), width)


def _width(kind: Any) -> int:
    """0 if it is neither a vector nor a row."""
    if isinstance(kind, types.Record) and _ROW in kind.fields:
        return kind.size // 4
    return kind.width if isinstance(kind, Vector) else 0


def _pointer(builder: ir.IRBuilder, record: ir.Value, width: int, row: int = 0) -> ir.Value:
    return builder.bitcast(cgutils.pointer_add(builder, record, 4 * width * row), _lanes(width).as_pointer())


def _splat(builder: ir.IRBuilder, number: ir.Value, width: int) -> ir.Value:
    vector = builder.insert_element(_lanes(width)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), width)(None))


def _values(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> list[ir.Value]:
    """Rows are loaded, numbers fill every lane, and matrices stay where they are."""
    width = max(map(_width, signature.args))
    values = []
    for kind, value in zip(signature.args, arguments, strict=True):
        if isinstance(kind, types.Number):
            value = _splat(builder, context.cast(builder, value, kind, types.float32), width)
        elif isinstance(kind, types.Record) and _width(kind):
            value = builder.load(_pointer(builder, value, width), align=4)
        values.append(value)
    return values


def _lowering(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    return lambda context, builder, *call: emit(builder, *_values(context, builder, *call))


def _define(functions: tuple[Callable, ...], emit: Callable[..., ir.Value]) -> None:
    """Teach Numba the functions of two operands, of which one or both are vectors."""

    def typer(a: types.Type, b: types.Type) -> Vector | None:
        width = max(_width(a), _width(b))
        return Vector(width) if width else None

    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in product((Vector, types.Record, types.Number), repeat=2):
            if kinds != (types.Number, types.Number):
                lower_builtin(function, *kinds)(_lowering(emit))


def _sum(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), vector.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{vector.type.count}f32")
    return builder.call(function, [ir.FloatType()(-0.0), vector], fastmath=("reassoc",))


def _lane(builder: ir.IRBuilder, vector: ir.Value, position: int) -> ir.Value:
    return _splat(builder, builder.extract_element(vector, ir.IntType(32)(position)), vector.type.count)


def _matrix_product(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    if isinstance(left.type, ir.VectorType):
        return _vector_times_matrix(builder, left, right)
    return _matrix_times_vector(builder, left, right)


def _vector_times_matrix(builder: ir.IRBuilder, vector: ir.Value, matrix: ir.Value) -> ir.Value:
    """The weighted rows go into two running sums, so that an addition need not wait for the one before it."""
    width = vector.type.count
    sums = [vector.type(None), vector.type(None)]
    for position in range(width):
        row = builder.load(_pointer(builder, matrix, width, position), align=4)
        term = builder.fmul(_lane(builder, vector, position), row, flags=_FUSED)
        sums[position % 2] = builder.fadd(sums[position % 2], term, flags=_FUSED)
    return builder.fadd(*sums)


def _matrix_times_vector(builder: ir.IRBuilder, matrix: ir.Value, vector: ir.Value) -> ir.Value:
    """The rows' products are summed all together, by halving, which takes far fewer shuffles than one at a time."""
    width = vector.type.count
    padded = 1 << (width - 1).bit_length()
    lanes = min(padded, _REGISTER_LANES)
    zeros = vector.type(None)
    sums = [_lanes(lanes)(None)] * padded
    for position in range(width):
        row = builder.load(_pointer(builder, matrix, width, position), align=4)
        terms = builder.fmul(row, vector, flags=_FUSED)
        pieces = [_shuffle(builder, terms, zeros, range(start, start + lanes)) for start in range(0, width, lanes)]
        sums[position] = reduce(partial(builder.fadd, flags=_FUSED), pieces)
    while len(sums) * lanes > padded:
        pairs = list(zip(sums[::2], sums[1::2], strict=True))
        even = [_shuffle(builder, *pair, range(0, 2 * lanes, 2)) for pair in pairs]
        odd = [_shuffle(builder, *pair, range(1, 2 * lanes, 2)) for pair in pairs]
        sums = list(map(builder.fadd, even, odd))
    while len(sums) > 1:
        lanes *= 2
        sums = [_shuffle(builder, *pair, range(lanes)) for pair in zip(sums[::2], sums[1::2], strict=True)]
    return _shuffle(builder, sums[0], sums[0], range(width))


def _shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: range) -> ir.Value:
    """Those `lanes` of the two vectors, laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


_define((operator.add, operator.iadd), lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define((operator.sub, operator.isub), lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define((operator.mul, operator.imul), lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define((operator.matmul,), _matrix_product)


@_operation
def copy(_: Any, row: Any) -> Any:
    """A row's value."""
    return Vector(_width(row))(row), _lowering(lambda _, value: value)


@_operation
def zeros_like(_: Any, row: Any) -> Any:
    return Vector(_width(row))(row), _lowering(lambda _, value: value.type(None))


@_operation
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Lane by lane. With 0 it is the ReLU."""
    return Vector(_width(a))(a, b), _lowering(lambda build, a, b: build.select(build.fcmp_ordered(">", a, b), a, b))


@_operation
def where_above(_: Any, a: Any, b: Any, chosen: Any, otherwise: Any) -> Any:
    """`numpy.where(a > b, chosen, otherwise)`."""
    emit = _lowering(lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices))
    return Vector(_width(a))(a, b, chosen, otherwise), emit


@_operation
def dot(_: Any, a: Any, b: Any) -> Any:
    return types.float32(a, b), _lowering(lambda builder, a, b: _sum(builder, builder.fmul(a, b, flags=_FUSED)))


@_operation
def mean(_: Any, a: Any) -> Any:
    return types.float32(a), _lowering(lambda build, a: build.fmul(_sum(build, a), ir.FloatType()(1 / a.type.count)))


@_operation
def add_outer(_: Any, matrix: Any, a: Any, b: Any) -> Any:
    """`matrix += numpy.outer(a, b)`."""

    def emit(builder: ir.IRBuilder, matrix: ir.Value, a: ir.Value, b: ir.Value) -> None:
        for position in range(a.type.count):
            row = _pointer(builder, matrix, a.type.count, position)
            term = builder.fmul(_lane(builder, a, position), b, flags=_FUSED)
            builder.store(builder.fadd(builder.load(row, align=4), term, flags=_FUSED), row, align=4)

    return types.none(matrix, a, b), _lowering(emit)


@_operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor to bring `array[index]` into its cache. The index may lie beyond the array."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, arguments: list[ir.Value]) -> None:
        item = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, context.get_abi_sizeof(context.get_data_type(array.dtype)), LINE):
            line = cgutils.pointer_add(builder, item, offset, cgutils.voidptr_t)
            builder.call(function, [line, number(0), number(3), number(1)])  # data, to be read soon

    return types.none(array, types.intp), emit


@type_callable(operator.setitem)
def _type_assignment(_: Any) -> Callable[..., Any]:
    def typer(table: Any, index: Any, vector: Any) -> Any:
        fits = isinstance(table, types.Array) and isinstance(vector, Vector) and _width(table.dtype) == vector.width
        return types.none if fits else None

    return typer


@lower_builtin(operator.setitem, types.Array, types.Integer, Vector)
@lower_builtin(operator.setitem, types.Array, types.BaseTuple, Vector)
def _assign(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
    table, index, vector = signature.args
    row = context.get_function(operator.getitem, table.dtype(table, index))(builder, arguments[:2])
    builder.store(arguments[2], _pointer(builder, row, vector.width), align=4)
    return context.get_dummy_value()
