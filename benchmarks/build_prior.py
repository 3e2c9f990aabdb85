"""Rebuilds the prior that ships with Pricetree, from a folder with one listings file for each market.

python benchmarks/build_prior.py FOLDER
"""

import sys
from pathlib import Path

from harness import pricetree

SHIPPED = Path(__file__).parent.parent / "models" / "pricetree_models" / "inside-airbnb.prior"

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    files = sorted(Path(sys.argv[1]).glob("*.csv*"))
    print(pricetree("pretrain", *files, "--output", SHIPPED), end="")
