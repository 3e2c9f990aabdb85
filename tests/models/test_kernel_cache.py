"""Compiled kernels on a file system that cannot be written to. `.ci/container` tries a real one."""

import os
import subprocess
import sys

KERNEL = """
from pricetree_models.kernels import kernel

@kernel
def double(number):
    return 2 * number
"""
READ_ONLY = """
import errno, tempfile

def refuse(*arguments, **options):
    raise OSError(errno.EROFS, "Read-only file system")

tempfile.TemporaryFile = refuse  # How Numba tries a folder. Permissions would not stop root.
"""


def test_a_read_only_cache_is_used_and_what_it_lacks_is_compiled(tmp_path):
    (tmp_path / "doubling.py").write_text(KERNEL)

    def run(code):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True).split()

    run("from doubling import double; double(1)")
    calls = "from doubling import double; print(double(1), double(1.5), len(double.stats.cache_hits))"
    assert run(READ_ONLY + calls) == ["2", "3.0", "1"]
