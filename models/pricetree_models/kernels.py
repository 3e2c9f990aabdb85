"""Compiles the hot loops with Numba, and finds them a cache."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Kernels release the GIL, so that a large batch does not stall the server's other requests."""
    compile_ = partial(numba.njit, nogil=True, error_model="numpy")
    try:
        return cast(Function, compile_(cache=True)(function))
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        return cast(Function, compile_()(function))


def inline(function: Function) -> Function:
    return cast(Function, numba.njit(inline="always")(function))
