"""What every section of `strand.yaml` has in common."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A misspelt key is an error, never a setting that silently does nothing."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )
