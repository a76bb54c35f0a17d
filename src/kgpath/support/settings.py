"""The base of every group of settings."""

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator

_LARGEST = 10**15
"""Sums and small multiples of a count must fit the 64 bits of NumPy, Numba and torch."""


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys, and numbers that are too large to compute with."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _fits(cls, value: object, info: ValidationInfo) -> object:
        numbers = value if isinstance(value, list | tuple) else [value]
        if "seed" not in str(info.field_name) and any(
            isinstance(n, int | float) and abs(n) > _LARGEST for n in numbers
        ):
            raise ValueError(f"it must be at most {_LARGEST:.0e}")
        return value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


ONE_OR_MORE = BeforeValidator(_listed)
"""Lets a list of one name or number be written without brackets."""
