"""Compiles the hot loops with Numba, and caches them on disk."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
# Without Numba's runtime, a call counts no references to its arrays, and compiling one that allocates fails.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_IMPORTED_MODULE = re.compile(rb"^from pricetree_models\.([\w.]+) import", re.MULTILINE)


class _ExistingFolder(caching.UserProvidedCacheLocator):
    """Takes the kernels in NUMBA_CACHE_DIR even if that is read-only, as in a container. Numba would pass them over."""

    def ensure_cache_path(self) -> None:
        if not Path(self.get_cache_path()).is_dir():
            super().ensure_cache_path()


class _KernelFiles(caching.CompileResultCacheImpl):
    _locator_classes = [_ExistingFolder, *caching.CompileResultCacheImpl._locator_classes]


class _KernelCache(caching.FunctionCache):
    _impl_class = _KernelFiles

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba would first import all that it can compile, SciPy's linear algebra included: a fifth of a start."""
        with suppress(OSError):
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # The folder is read-only or full. The kernel still runs.
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Kernels release the GIL, so that a large batch does not stall the server's other requests.

    A kernel allocates nothing: it is given the arrays that it fills. Numba compiles each NumPy function that a kernel
    calls, `np.empty` included, and those would double the time that a first training waits.
    """
    # Numba names a cache file after the function, and checks only the function's own source file for changes.
    # But the compiled code also holds other files' constants and inlined functions.
    function.__qualname__ = f"{function.__qualname__}_{_sources_digest()}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # There is no cache yet, and no folder can be written to.
        compiled._cache = _KernelCache(function)  # As `cache=True` does with Numba's own class.
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A step of a kernel, compiled into each of its callers. Python cannot call it."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, **options)(function))


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has a cache on disk, and has never been compiled into it."""
    folder = compiled.stats.cache_path
    return folder is not None and not any(Path(folder).glob(f"*.{compiled.__qualname__}-*.nbi"))


@cache
def _sources_digest() -> str:
    """Of every module that has a kernel, and of the modules that those import."""
    sources = set()
    for path in _PACKAGE.rglob("*.py"):
        imported = _IMPORTED_MODULE.findall(path.read_bytes())
        if b"kernels" in imported:
            sources.add(path)
            sources.update(_PACKAGE.joinpath(*name.decode().split(".")).with_suffix(".py") for name in imported)
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, sources)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
