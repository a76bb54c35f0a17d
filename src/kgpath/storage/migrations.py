"""Reading what earlier releases stored. It is migrated in memory, and the files stay as they are.

Each file is migrated by its own version, since a copy of an old run has a new manifest. Every value here is written
out, since a default or a constant elsewhere may change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from kgpath.support.stored import Arrays, nest, unnest

_FORMAT_1_SETTINGS: dict[str, Any] = {
    "embedding": "transe",
    "avoid": [],
    "through": [],
    "follow": [],
    "missing_share": 0.1,
    "shortlist_above": 1 << 40,
    # The rest bear on fitting alone.
    "pooled_relations": 12,
    "pooled_queries": 64,
    "prior_facts": 30.0,
    "validation_facts": 1000,
    "gap_entities": 3000,
}
"""The reasoner's later settings, at the values under which it works as it did then."""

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
"""The linear model's settings that were constants in the code."""

_FORMAT_2_BUDGETS = dict.fromkeys(
    ("reach", "full_fits", "total_validation_facts", "sampled_facts", "control_facts"), 10**9
)
"""The reasoner's later budgets, at a value that limits nothing."""

_FLOW_PREDICTORS = ("flow", "flows")

_FORMAT_1_PARTS = ("paths", "rules", "popularity", "embedding")

_FORMAT_1_COMMON_WEIGHTS = 24
"""A ranker's first weights, which belong to no single path."""


def migrated_manifest(manifest: dict[str, Any], read_data_header: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The content of `run.json` in today's format, less its version."""
    version = manifest.pop("format")
    if version == 1:
        manifest = _manifest_from_format_1(manifest, read_data_header())
    if version <= 2 and "reasoner.missing_share" not in manifest["chosen_settings"]:
        # A tenth was assumed, unless the user chose a share. Now it is estimated.
        manifest["settings"]["reasoner"]["missing_share"] = None
    if version <= 2:
        manifest["settings"]["reasoner"] |= _FORMAT_2_BUDGETS
        manifest["settings"]["relation_facts"] = 300
    for member in manifest["members"] if version <= 2 else ():
        if member["predictor"] in _FLOW_PREDICTORS:
            member["settings"]["pretrained"] = False
        if member["predictor"] == "text":
            member["settings"]["in_context"] = False
        if member["predictor"] == "linear":
            member["settings"] |= _FORMAT_2_BUDGETS
    return manifest


def migrated_facts(arrays: Arrays, header: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    """The arrays and the header of the facts' file in today's format, less its version."""
    if header.pop("format") == 1:
        return arrays | {"refuted": np.empty((0, 3), np.int64)}, header | {"is_large": False}
    return arrays, header


def migrated_member(predictor: str, arrays: Arrays, header: dict[str, Any]) -> Arrays:
    """The arrays of a member's file in today's format. `predictor` is its key in the manifest."""
    if header["format"] <= 2 and predictor == "text":
        return arrays | {"vocabulary": np.empty(0, np.uint64)}
    if header["format"] > 2 or predictor not in _FLOW_PREDICTORS:
        return arrays
    migrated = dict(arrays)
    for name in arrays:
        if name.endswith("signature"):  # each network of an ensemble has one
            network = name.removesuffix("signature")
            migrated[f"{network}edge_types"] = np.array(len(arrays[name]))
            migrated[f"{network}linked_shift"] = np.array(0.0)
    return migrated


def migrated_relation(arrays: Arrays, header: dict[str, Any]) -> Arrays:
    """One relation's arrays in today's format. Earlier probabilities were wrong, and `models` fits others."""
    if header["format"] == 1:
        migrated = dict(arrays)
        for number in range(header["rankers"]):
            migrated |= _ranker_from_format_1(unnest(f"ranker.{number}", arrays), is_for_pairs=number == 2)
        return migrated
    if header["format"] == 2:
        return {name: array for name, array in arrays.items() if not name.startswith("calibration/")}
    return arrays


def _manifest_from_format_1(manifest: dict[str, Any], data_header: dict[str, Any]) -> dict[str, Any]:
    """Its reasoner becomes a stack of the linear model and, unless that was left out, TransE."""
    reasoner = manifest["settings"]["reasoner"] | _FORMAT_1_SETTINGS
    members = [{"name": "linear", "predictor": "linear", "settings": reasoner | _FORMAT_1_CONSTANTS, "file": None}]
    if "embedding" not in reasoner["without"]:
        file = "embeddings/transe.safetensors"
        members.append({"name": "embedding", "predictor": "transe", "settings": {}, "file": file})
    origin = {"read_with": data_header.get("read_with", {}), "split_seed": data_header["seed"], "files": []}
    return manifest | {
        "settings": manifest["settings"] | {"reasoner": reasoner, "predictor": [], "predictors": {}},
        "data": manifest["data"] | origin,
        "members": members if reasoner["enabled"] else [],
    }


def _ranker_from_format_1(ranker: Arrays, is_for_pairs: bool) -> Arrays:
    """A ranker, for tails, for heads or for labelled pairs, held both a linear model and a blend."""
    common, by_path = np.split(ranker["weights"], [_FORMAT_1_COMMON_WEIGHTS])
    linear = {name: ranker[name] for name in ("steps", "predicted", "correct")}
    linear["weights"] = np.concatenate([common, by_path.reshape(2, -1).T.ravel()])

    blend = {"calibration": np.concatenate([ranker["sharpness"], ranker["baseline"]])}
    for part, weight in zip(_FORMAT_1_PARTS, ranker["mixing"], strict=True):
        blend[f"mixing.{part}"] = weight
        if not is_for_pairs:
            # TransE remembers its facts, and so gets no say about them.
            blend[f"unaided.{part}"] = np.zeros_like(weight) if part == "embedding" else weight

    linear_group = "classifiers" if is_for_pairs else "rankers"
    blend_group = "pairs" if is_for_pairs else "ranking"
    return {
        "reasoner/linear/common": np.zeros_like(common),
        **nest(f"reasoner/linear/{linear_group}/{ranker['edge_type']}", linear),
        **nest(f"reasoner/stack/{blend_group}/{ranker['edge_type']}", blend),
    }
