"""An http(s) URL, to a file. No message or log line repeats the URL, which may hold a secret."""

import logging
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.unpack import write_limited

_STALL_SECONDS = 60  # A server that sends nothing for this long is not waited for.
_HTTP_LOGGERS = ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy")
_QUOTED = re.compile(r"'.*'")


def download(url: str, target: Path, options: ReadOptions) -> Path:
    """httpx's errors quote parts of the URL and of a redirect's target, so they are neither repeated nor chained."""
    import httpx

    deadline = time.monotonic() + options.max_download_seconds

    def in_time(pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("too slow")
            yield piece

    timeout = min(_STALL_SECONDS, options.max_download_seconds)
    try:
        with _unlogged_requests(), httpx.stream("GET", url, follow_redirects=True, timeout=timeout) as response:
            if not response.is_success:
                phrase = httpx.codes.get_reason_phrase(response.status_code)  # The server's own may quote the URL.
                raise BadFile(f"The server answered {response.status_code} {phrase}.")
            # httpx unpacks only a gzip file's first member, and misses a cut-off end. So `unpack` does it.
            is_gzip = "gzip" in response.headers.get("Content-Encoding", "").lower()
            pieces = response.iter_raw() if is_gzip else response.iter_bytes()
            return write_limited(in_time(pieces), target, lambda: options.max_file_bytes)
    except httpx.TimeoutException:
        raise BadFile(
            f"The download stalled or took over {options.max_download_seconds:g} seconds. "
            "Fetch the file first, or raise PRICETREE_MAX_DOWNLOAD_SECONDS."
        ) from None
    except httpx.NetworkError as error:
        reason = _QUOTED.sub("this host", str(error))  # The system's words. Those about a certificate quote the host.
        raise BadFile(f"The download failed: {reason}") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError, OverflowError):
        raise BadFile(
            "The URL, or one that it redirects to, is not a valid http(s) URL. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        ) from None
    except httpx.HTTPError as error:
        raise BadFile(f"The download failed ({type(error).__name__}). Try again, or fetch the file first.") from None


@contextmanager
def _unlogged_requests() -> Iterator[None]:
    """httpx logs each URL whole, in any program that has turned logging on."""

    def drop(_record: logging.LogRecord) -> bool:
        return False

    loggers = [logging.getLogger(name) for name in _HTTP_LOGGERS]
    for logger in loggers:
        logger.addFilter(drop)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(drop)
