"""Reading what earlier releases stored. It is migrated in memory, and the files stay as they are.

Every value here is written out, since a default or a constant elsewhere may change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from kgpath.support.stored import Arrays, nest, unnest

_FORMAT_1_CONSTANTS = {
    "unseen": 5,
    "kind_floor": 1e-3,
    "edges": 128,
    "peers": 1024,
    "answers": 64,
    "rules": 64,
    "min_correct": 2,
    "min_confidence": 0.002,
    "firings": 1 << 18,
    "hub": 1 << 40,
}
_FORMAT_1_PARTS = ("paths", "rules", "popularity", "embedding")
_FORMAT_1_COMMON_WEIGHTS = 24


def migrated_relation(arrays: Arrays, header: dict[str, Any]) -> Arrays:
    """One relation's arrays in today's format. Earlier probabilities were wrong, and `models` fits others."""
    if header["format"] == 1:
        return _relation_from_format_1(arrays, header)
    if header["format"] == 2:
        return {name: array for name, array in arrays.items() if not name.startswith("calibration/")}
    return arrays


def migrated_manifest(manifest: dict[str, Any], read_data_header: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The content of `run.json` in today's format, less its version."""
    version = manifest.pop("format")
    if version == 1:
        manifest = _manifest_from_format_1(manifest, read_data_header())
    if version <= 2 and "reasoner.missing_share" not in manifest["chosen_settings"]:
        # A tenth was assumed, unless the user chose a share. Now it is estimated.
        manifest["settings"]["reasoner"]["missing_share"] = None
    return manifest


def _manifest_from_format_1(manifest: dict[str, Any], data_header: dict[str, Any]) -> dict[str, Any]:
    """Its reasoner becomes a stack of the linear model and, unless that was left out, TransE."""
    # Nothing was pooled. These three bear on training alone.
    reasoner = manifest["settings"]["reasoner"] | {"pooled_relations": 12, "pooled_queries": 64, "prior_facts": 30.0}
    reasoner |= {"embedding": "transe", "avoid": [], "through": [], "follow": [], "missing_share": 0.1}
    reasoner |= {"validation_facts": 1000, "gap_entities": 3000, "shortlist_above": 1 << 40}
    members = [{"name": "linear", "predictor": "linear", "settings": reasoner | _FORMAT_1_CONSTANTS, "file": None}]
    if "embedding" not in reasoner["without"]:
        members += [
            {"name": "embedding", "predictor": "transe", "settings": {}, "file": "embeddings/transe.safetensors"}
        ]
    sections = {"reasoner": reasoner, "predictor": [], "predictors": {}}
    return manifest | {
        "settings": manifest["settings"] | sections,
        "data": manifest["data"]
        | {"read_with": data_header.get("read_with", {}), "split_seed": data_header["seed"], "files": []},
        "members": members if reasoner["enabled"] else [],
    }


def _relation_from_format_1(arrays: Arrays, header: dict[str, Any]) -> Arrays:
    """Its rankers, for tails, for heads and for labelled pairs, each held both a linear model and a blend."""
    migrated = dict(arrays)
    for side in range(header["rankers"]):
        ranker = unnest(f"ranker.{side}", arrays)
        edge_type, (use, models) = (
            ranker["edge_type"],
            ("pairs", "classifiers") if side == 2 else ("ranking", "rankers"),
        )
        common, by_path = np.split(ranker["weights"], [_FORMAT_1_COMMON_WEIGHTS])
        model = {name: ranker[name] for name in ("steps", "predicted", "correct")}
        model["weights"] = np.concatenate([common, by_path.reshape(2, -1).T.ravel()])
        blend = {f"mixing.{part}": weight for part, weight in zip(_FORMAT_1_PARTS, ranker["mixing"], strict=True)}
        if use == "ranking":
            # TransE remembers its facts, and so gets no say about them.
            blend |= {f"unaided.{part}": blend[f"mixing.{part}"] * (part != "embedding") for part in _FORMAT_1_PARTS}
        blend["calibration"] = np.concatenate([ranker["sharpness"], ranker["baseline"]])
        migrated |= nest(f"reasoner/linear/{models}/{edge_type}", model) | nest(
            f"reasoner/stack/{use}/{edge_type}", blend
        )
        migrated["reasoner/linear/common"] = np.zeros_like(common)
    return migrated
