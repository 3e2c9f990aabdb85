"""Runs fits side by side, each on one thread."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any, Literal, TypeVar
from warnings import catch_warnings

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from pricetree_models.progress import Progress
from pricetree_models.worker_start import end_with_parent, starting_workers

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
    tasks = (delayed(call)() for call in calls)
    for result in results_of(tasks, jobs, prefer):
        results.append(result)
        progress(step, len(results), len(calls))
    return results


def results_of(
    tasks: Iterable[Any], jobs: int, prefer: Literal["threads", "processes"] = "processes", in_order: bool = True
) -> Iterator[Any]:
    """Runs joblib's delayed `tasks`. If the caller stops early, or is killed, the workers end without a word."""
    return_as = "generator" if in_order else "generator_unordered"
    parallel = Parallel(jobs, prefer=prefer, return_as=return_as, batch_size=1, initializer=end_with_parent)
    with ExitStack() as stack:
        with starting_workers() if prefer == "processes" else nullcontext():
            results = parallel(tasks)
            stack.callback(_cancel, results)
        # Not `yield from`, which would close `results` itself.
        for result in results:  # noqa: UP028
            yield result


def _cancel(results: Generator[Any, None, None]) -> None:
    with catch_warnings(action="ignore"):  # joblib warns of tasks whose results nobody took.
        results.close()
