"""The base of every group of settings."""

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys and values that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


ONE_OR_MORE = BeforeValidator(_listed)
"""Lets a list of one name or number be written without brackets."""
