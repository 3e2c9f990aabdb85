"""Four float32 values in one register, for kernels. Numba does not vectorise so short a loop by itself.

The functions here are Numba intrinsics: they work only inside a kernel, and check no bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types

WIDTH = 4
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
extending.register_model(_Lanes)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(WIDTH))]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LANES(array, row), emit


def _store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(array, row, lanes), emit


load = _intrinsic(_load)
"""`load(array, row)`, from a C-ordered float32 array with WIDTH columns."""
store = _intrinsic(_store)
"""`store(array, row, lanes)`."""


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(
        _VECTOR(ir.Undefined), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _define(symbol: Any, instruction: str) -> None:
    """Lane by lane. A number on either side counts for every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = (_as_vector(context, builder, *side) for side in zip(signature.args, values, strict=True))
        return getattr(builder, instruction)(*sides, flags=["contract"])

    apply = _intrinsic(lambda _, left, right: (_LANES(left, right), emit))
    extending.overload(symbol)(
        lambda left, right: (lambda left, right: apply(left, right)) if _LANES in (left, right) else None
    )


for _operation in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"), (operator.truediv, "fdiv")):
    _define(*_operation)
