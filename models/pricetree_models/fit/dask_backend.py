"""joblib's Dask backend, for clusters of any size. Importing this module needs Dask."""

from joblib._dask import DaskDistributedBackend

_MIN_JOBS = 2  # Told of a single job, joblib skips its backend and runs the work in the calling process.


class ClusterBackend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        threads: int = sum(self.client.nthreads().values())
        return max(threads, _MIN_JOBS)
