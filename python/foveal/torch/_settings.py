"""The options of `install()`, which the overrides read on each call."""

from dataclasses import dataclass


@dataclass(slots=True)
class Settings:
    verify: bool = False
    # Whether a call that the original would finish sooner is declined.
    thresholds: bool = True


settings = Settings()
