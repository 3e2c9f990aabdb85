"""The float32 values of one SIMD register, for TreeSHAP's kernel. Numba does not vectorise so short a loop itself.

The functions here are Numba intrinsics that emit LLVM IR: they work only inside a kernel, and check no bounds.
They lean on `numba.extending` and `llvmlite.ir`, which is why both packages have an upper bound.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.registry import cpu_target

# Numba's cache goes by these features too, so it never loads a kernel of another width.
_SYSTEM, _PROCESSOR, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
WIDTH = 8 if "+avx2" in _FEATURES else 4
"""Every x86-64 and ARM64 processor has 128 bits. Many take two steps over 512, which would slow a lone row."""
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_ALIGNMENT = 4  # In bytes. An array is only sure to be aligned to one float32.
_intrinsic: Any = extending.intrinsic


class _LanesType(types.Type):
    """The type that Numba gives such a value."""


_LANES = _LanesType("lanes")


def _lanes_model(manager: Any, numba_type: Any) -> Any:
    return extending.models.PrimitiveModel(manager, numba_type, _VECTOR)


extending.register_model(_LanesType)(_lanes_model)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A vector pointer to `array[row]`, where those are the call's first two arguments."""
    array_type, row_type = signature.args[:2]
    array, row = arguments[:2]
    data = context.make_array(array_type)(context, builder, array).data
    row = context.cast(builder, row, row_type, types.intp)
    offset = builder.mul(row, row.type(WIDTH))
    first_element = builder.gep(data, [offset])
    return builder.bitcast(first_element, _VECTOR.as_pointer())


# An intrinsic is called with its arguments' types. It returns its signature, and a function that emits its code.
def _load(typing_context: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _row_pointer(context, builder, signature, arguments)
        return builder.load(pointer, align=_ALIGNMENT)

    return _LANES(array, row), emit


def _store(typing_context: Any, array: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _row_pointer(context, builder, signature, arguments)
        builder.store(_broadcast(context, builder, signature.args[2], arguments[2]), pointer, align=_ALIGNMENT)
        return context.get_dummy_value()

    return types.none(array, row, lanes), emit


load = _intrinsic(_load)
"""`load(array, row)`, from a C-ordered float32 array of (rows, WIDTH). A (WIDTH,) array is row 0."""
store = _intrinsic(_store)
"""`store(array, row, lanes)`. A number goes into every lane."""


def _broadcast(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    """Lanes as they are, or a number in every lane."""
    if numba_type == _LANES:
        return value
    index_type = ir.IntType(32)
    number = context.cast(builder, value, numba_type, types.float32)
    in_first_lane = builder.insert_element(_VECTOR(ir.Undefined), number, index_type(0))
    all_from_first_lane = ir.VectorType(index_type, WIDTH)(None)  # A shuffle mask of zeros.
    return builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)


def _arithmetic(instruction: str) -> Callable[[Any, Any, Any], Any]:
    # "contract" lets LLVM fuse a multiplication with an addition.
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])


def _is_greater(builder: Any, left: Any, right: Any) -> Any:
    """1 or 0 in each lane."""
    return builder.select(builder.fcmp_ordered(">", left, right), _VECTOR([1.0] * WIDTH), _VECTOR(None))


def _define_operator(python_operator: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    """Makes an operator work lane by lane, where at least one side is lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = _broadcast(context, builder, signature.args[0], arguments[0])
        right = _broadcast(context, builder, signature.args[1], arguments[1])
        return build(builder, left, right)

    apply = _intrinsic(lambda typing_context, left, right: (_LANES(left, right), emit))

    # Numba wants the two signatures to be the same, annotations included.
    def choose_implementation(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if _LANES in (left, right) else None

    extending.overload(python_operator)(choose_implementation)


_define_operator(operator.add, _arithmetic("fadd"))
_define_operator(operator.sub, _arithmetic("fsub"))
_define_operator(operator.mul, _arithmetic("fmul"))
_define_operator(operator.truediv, _arithmetic("fdiv"))
_define_operator(operator.gt, _is_greater)
