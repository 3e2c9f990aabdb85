"""Whether the default model's decision paths could be shown to a host, on unseen hosts.

python benchmarks/paths.py FOLDER [CITY...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from listing_files import (
    SHORT_FIELDS,
    city_files,
    price_of,
    read_rows,
    requests_from,
    select,
    split_by_host,
    write_rows,
)
from single_answers import fit, report

PLACE = {"location", "latitude", "longitude", "neighbourhood", "neighbourhood_group", "city"}
MOST_IMPORTANT = 3


def paths_of(model, listings, target="price"):
    return [model.decision_path(model.price_one(listing), target)["paths"][0] for listing in listings]


def median_gap(paths):
    return np.median([abs(path["leaf"]["estimate"] / path["leaf"]["listing_estimate"] - 1) for path in paths])


def unsent_share(paths, listings):
    """Of the steps, in the requests that have all those of the six fields that the file has."""
    most = max(map(len, listings))
    complete = [path for path, listing in zip(paths, listings, strict=True) if len(listing) == most]
    return np.mean(
        [
            step["missing"] or step["field"] not in (*SHORT_FIELDS, "location")
            for path in complete
            for step in path["steps"]
        ]
    )


def probabilities(model, listings, prices):
    """Of each leaf's label, as means: what the leaf says, what the model says, and how often it is true."""
    target = model.version.predictor.target
    leaves = [path["leaf"] for path in paths_of(model, listings, "category")]
    labels = [leaf["label"] for leaf in leaves]
    by_model = [model.predict(listing)["category"]["probabilities"] for listing in listings]
    return (
        np.mean([leaf["probabilities"][label] for leaf, label in zip(leaves, labels, strict=True)]),
        np.mean([chances[label] for chances, label in zip(by_model, labels, strict=True)]),
        np.mean(np.array(target.labels)[target.classes(prices)] == labels),
    )


def figures(model, listings, prices):
    """By the title of each row of the table."""
    # Some files give the bathrooms only in words.
    six_fields = select(map(model.validator.complete, listings), SHORT_FIELDS)
    short = paths_of(model, six_fields)
    full = paths_of(model, listings)
    important = model.version.insights.importances["price"]["shap"][:MOST_IMPORTANT]
    named = np.mean([any(step["field"] in PLACE and not step["missing"] for step in path["steps"]) for path in short])
    by_leaf, by_model, true = probabilities(model, six_fields, prices)
    return {
        "Steps on a field that was not sent": f"{unsent_share(short, six_fields):.0%}",
        "The leaf's median gap, six fields": f"{median_gap(short):.1%}",
        "The same, all fields": f"{median_gap(full):.1%}",
        "The place is among the three most important": "yes" if any(one.field in PLACE for one in important) else "no",
        "Paths that name it": f"{named:.0%}",
        "Most conditions": max(len(path.get("conditions", path["steps"])) for path in short + full),
        "Rules": len(model.outline().rules),
        "A category's probability: leaf, model, truth": f"{by_leaf:.0%}, {by_model:.0%}, {true:.0%}",
    }


def measure(path):
    train_rows, test_rows = split_by_host(read_rows(path))
    model, _ = fit(train_rows)
    with tempfile.TemporaryDirectory() as folder:
        requests = requests_from(write_rows(Path(folder, "test.csv"), test_rows))
    return figures(model, requests.full, np.array([price_of(row) for row in test_rows]))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report({name: measure(path) for name, path in city_files(Path(sys.argv[1]), sys.argv[2:]).items()})
