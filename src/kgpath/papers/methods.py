"""What each row of the papers' tables is, in kgpath's settings."""

from typing import Any

from kgpath.config.resolution import chosen_settings
from kgpath.embeddings.settings import ModelName

BASELINES: tuple[ModelName, ...] = ("transe", "transh", "transr", "transd")

# The defaults suit forced steps. Without them a walker seldom finds an answer among hundreds of relations, unless it
# has the paper's 50 steps and pays more for an invalid one. Chosen on NELL-995's validation facts.
UNFORCED_TRAINING = {
    "walk.max_steps": 50,
    "walk.path_walks": 4,
    "train.queries": 8,
    "train.walks": 16,
    "train.lr": 0.0005,
    "train.entropy": 0.2,
    "train.invalid_penalty": 0.2,
    "train.miss": "none",
}
_UNFORCED = {"agent": "attnpath", "walk.force": False, **UNFORCED_TRAINING}

# Where the papers' settings for FB15k-237 differ from those for NELL-995, which the presets hold.
_PAPERS_ON_FB15K = {
    "attnpath": {"train.dropout": 0.15, "train.action_dropout": 0.15},
    "minerva": {"train.entropy": 0.02},
}

_AGENTS: dict[str, dict[str, Any]] = {
    "deeppath": {"agent": "deeppath"},
    "deeppath-transd": {"agent": "deeppath", "policy.embedding": "transd"},
    "deeppath-divine": {"agent": "deeppath", "reward": "divine"},
    "deeppath-no-semantic": {"agent": "deeppath", "reward": "divine", "rewards.sampling": "frequency"},
    "deeppath-no-dynamic": {"agent": "deeppath", "reward": "divine", "rewards.sampling": "static"},
    "deeppath-gail": {"agent": "deeppath", "reward": "gail"},
    "minerva": {"agent": "minerva"},
    "minerva-divine": {"agent": "minerva", "reward": "divine"},
    "attnpath-plain": _UNFORCED | {"train.scale_by_difficulty": False},
    "attnpath-msrr": _UNFORCED,
    "attnpath": {"agent": "attnpath"},
    "attnpath-divine": {"agent": "attnpath", "reward": "divine"},
}

METHODS: dict[str, dict[str, Any]] = {
    **{name: settings | {"reasoner.enabled": False} for name, settings in _AGENTS.items()},
    "reasoner": {"agent": "none"},
    **{name: {} for name in BASELINES},
}


def papers_settings_of(method: str, data: str) -> dict[str, Any]:
    """The method with the presets of `conf/` in place of kgpath's defaults, and the papers' changes for FB15k-237."""
    defining = {key: value for key, value in METHODS[method].items() if key not in UNFORCED_TRAINING}
    if method not in _AGENTS:
        return defining
    agent = defining["agent"]
    preset = {"attnpath": "attnpath-force", "minerva": "minerva-qa" if data.endswith("-qa") else "minerva"}
    divine = chosen_settings("divine", None) if defining.get("reward") == "divine" else {}
    by_data = _PAPERS_ON_FB15K.get(agent, {}) if data.startswith("fb15k") else {}
    return divine | chosen_settings(preset.get(agent, agent), by_data) | defining


def row_of(method: str) -> str:
    """The row of a run's metrics that holds the method's own figures."""
    if method in _AGENTS:
        return "agent"
    return "embedding" if method in BASELINES else "reasoner"
