"""The base of every block of a config."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ensemble_cli.errors import suggest


def _refuse_booleans(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not yes or no")
    return value


Whole = Annotated[int, BeforeValidator(_refuse_booleans)]
Real = Annotated[float, BeforeValidator(_refuse_booleans), Field(allow_inf_nan=False)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[Real, Field(gt=0)]
Share = Annotated[Real, Field(gt=0, lt=1)]
Members = Annotated[Count, Field(le=10_000)]


class Settings(BaseModel):
    """Immutable, hashable, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise BadKey(str(key), f"unknown key. {suggest(str(key), cls.model_fields)}")
        return given


class BadKey(ValueError):
    """A fault in the key, below the block being checked, that `key` names with dots."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def one_of(choices: Mapping[str, type[Settings]], tag: str, default: str = "") -> BeforeValidator:
    """Validate a block as the class that its `tag` key names. A bare name is such a block."""

    def choose(given: Any) -> Any:
        block = {tag: given} if isinstance(given, str) else given
        if not isinstance(block, dict):
            return block
        name = block.get(tag, default)
        if not isinstance(name, str) or not name:
            raise ValueError(f"needs a `{tag}`. {suggest('', choices)}")
        if name not in choices:
            raise ValueError(f"unknown {tag} '{name}'. {suggest(name, choices)}")
        return choices[name].model_validate({**block, tag: name})

    return BeforeValidator(choose)
