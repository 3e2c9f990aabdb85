"""Runs fits side by side, each on one thread."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar
from warnings import catch_warnings

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from pricetree_models.progress import Progress

Result = TypeVar("Result")


@contextmanager
def single_threaded() -> Iterator[None]:
    """One thread for each fit, and none of the libraries' advice about iterations, which users cannot act on."""
    with threadpool_limits(1), catch_warnings(action="ignore"):
        yield


def run_in_parallel(
    calls: Sequence[Callable[[], Result]],
    jobs: int,
    step: str,
    progress: Progress,
    prefer: Literal["threads", "processes"] = "threads",
) -> list[Result]:
    """Each call's result, in order. It runs on a Dask cluster where joblib has been given one."""
    results: list[Result] = []
    progress(step, 0, len(calls))
    parallel = Parallel(jobs, prefer=prefer, return_as="generator", batch_size=1)
    for result in parallel(delayed(call)() for call in calls):
        results.append(result)
        progress(step, len(results), len(calls))
    return results
