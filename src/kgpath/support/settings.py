"""The base of every group of settings."""

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator

_LARGEST_COUNT = 2**63 - 1
"""What 64 bits can count."""

_LARGEST_RATE = 1e36
"""What an optimizer can scale in single precision."""


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys, and numbers that are too large to compute with."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _fits(cls, value: object, info: ValidationInfo) -> object:
        name = str(info.field_name)
        numbers = value if isinstance(value, list | tuple) else [value]
        if name != "seed" and any(isinstance(number, int) and number > _LARGEST_COUNT for number in numbers):
            raise ValueError("it must be below 2^63")
        if name.split("_")[-1] == "lr" and isinstance(value, float) and value > _LARGEST_RATE:
            raise ValueError("it is far too large for a learning rate")
        return value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


ONE_OR_MORE = BeforeValidator(_listed)
"""Lets a list of one name or number be written without brackets."""
