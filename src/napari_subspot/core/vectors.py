"""Sums over rows of float32 lanes, spelled out as vector instructions.

numba keeps such sums in memory, or compiles them one lane at a time. Here they stay in registers, which is several
times as fast to run and to compile. Only kernels can call these, and every row must be contiguous.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

from .model import TILE

intrinsic: Any = _intrinsic

PANEL = 32
"""The lanes of `combine_listed`."""

# Half a tile fits the registers of every processor.
_HALF = TILE // 2
_TURNS = 2
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_FAST = ("contract", "reassoc")


class _Code:
    """The few instructions that the sums need, over the arrays that are their first arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any, width: int) -> None:
        self.builder, self.vector = builder, ir.VectorType(_FLOAT, width)
        assert all(kind.layout == "C" for kind in signature.args if isinstance(kind, types.Array))
        self.arrays = [
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args, arguments, strict=True)
            if isinstance(kind, types.Array)
        ]

    def at(self, array: Any, place: Any) -> Any:
        assert array.type.pointee == _FLOAT
        vectors = self.builder.bitcast(array, self.vector.as_pointer())
        return self.builder.gep(vectors, [place], source_etype=self.vector)

    def half(self, array: Any, row: Any, half: int) -> Any:
        return self.at(array, self.builder.add(self.builder.add(row, row), row.type(half)))

    def load(self, pointer: Any) -> Any:
        return self.builder.load(pointer, align=4, typ=self.vector)

    def item(self, array: Any, place: Any) -> Any:
        return self.builder.load(self.builder.gep(array, [place]))

    def total(self) -> Any:
        slot = cgutils.alloca_once(self.builder, self.vector)
        self.builder.store(self.vector(None), slot)
        return slot

    def add_multiple(self, total: Any, factor: Any, row: Any) -> None:
        builder = self.builder
        factor = builder.insert_element(self.vector(ir.Undefined), builder.fptrunc(factor, _FLOAT), _INDEX(0))
        factor = builder.shuffle_vector(factor, factor, ir.VectorType(_INDEX, self.vector.count)(None))
        term = builder.fmul(factor, self.load(row), flags=_FAST)
        builder.store(builder.fadd(builder.load(total), term, flags=_FAST), total)


@intrinsic
def combine_rows(_: Any, coefficients: Any, rows: Any, out: Any, count: Any) -> Any:
    """out ← Σ coefficients[j] · rows[j] over j < count, for rows of a tile."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments, _HALF)
        coefficients, rows, out = code.arrays
        for half in range(2):
            total = code.total()
            with cgutils.for_range(builder, arguments[3]) as loop:
                code.add_multiple(total, code.item(coefficients, loop.index), code.half(rows, loop.index, half))
            builder.store(builder.load(total), code.at(out, _INDEX(half)), align=4)

    return types.void(coefficients, rows, out, types.int64), build


@intrinsic
def combine_listed(_: Any, coefficients: Any, indices: Any, rows: Any, out: Any, start: Any, stop: Any) -> Any:
    """out ← Σ coefficients[j] · rows[indices[j]] for j from start to stop, for rows of a panel."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments, PANEL)
        coefficients, indices, rows, out = code.arrays
        start, stop = arguments[4:]
        # Each addition waits for the one before it, so several sums take turns.
        totals = [code.total() for _ in range(_TURNS)]
        rest = builder.sub(stop, builder.urem(builder.sub(stop, start), stop.type(_TURNS)))

        def add(total: Any, entry: Any) -> None:
            code.add_multiple(total, code.item(coefficients, entry), code.at(rows, code.item(indices, entry)))

        with cgutils.for_range_slice(builder, start, rest, stop.type(_TURNS)) as (entry, _):
            for turn, total in enumerate(totals):
                add(total, builder.add(entry, entry.type(turn)))
        with cgutils.for_range(builder, stop, start=rest) as loop:
            add(totals[0], loop.index)
        builder.store(reduce(builder.fadd, map(builder.load, totals)), code.at(out, _INDEX(0)), align=4)

    return types.void(coefficients, indices, rows, out, types.int64, types.int64), build


@intrinsic
def add_products(_: Any, lanes: Any, rows: Any, out: Any, count: Any) -> Any:
    """out[j] += lanes · rows[j] over j < count, for rows of a tile and a float64 `out`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments, _HALF)
        lanes, rows, out = code.arrays
        kind = ir.FunctionType(_FLOAT, [_FLOAT, code.vector])
        add_up = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{_HALF}f32")
        halves = [code.load(code.at(lanes, _INDEX(half))) for half in range(2)]
        with cgutils.for_range(builder, arguments[3]) as loop:
            terms = [builder.fmul(halves[i], code.load(code.half(rows, loop.index, i)), flags=_FAST) for i in range(2)]
            product = builder.call(add_up, [_FLOAT(0), builder.fadd(*terms, flags=_FAST)], fastmath=_FAST)
            before = code.item(out, loop.index)
            builder.store(builder.fadd(before, builder.fpext(product, before.type)), builder.gep(out, [loop.index]))

    return types.void(lanes, rows, out, types.int64), build
