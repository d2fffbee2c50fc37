"""Print each release's tables as `datasets` and `mlcroissant` read them. See `tests/peers`."""

import json
import sys
from pathlib import Path

import datasets
import mlcroissant


def plain(value):
    if isinstance(value, dict):
        return {key.rpartition("/")[2]: plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [*map(plain, value)]
    return value.decode() if isinstance(value, bytes) else value


def load(folder):
    described = mlcroissant.Dataset(Path(folder) / "croissant.json")
    names = [records.id for records in described.metadata.record_sets]
    return {
        "datasets": {
            name: datasets.load_dataset(folder, name, split="train").to_list()
            for name in datasets.get_dataset_config_names(folder)
        },
        "croissant": {name: [*map(plain, described.records(name))] for name in names},
        "errors": sorted(described.metadata.issues.errors),
    }


if __name__ == "__main__":
    print(json.dumps([*map(load, sys.argv[1:])]))
