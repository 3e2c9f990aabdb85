"""Settings, from variables that start with PRICETREE_."""

import os
import re
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pricetree_models.errors import BadOption, shown
from pricetree_models.read.options import ReadOptions

_PATH = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)  # Nothing in it needs escaping, in a URL or in a page.
# Under one of these, a path with the prefix could not be told from one whose prefix a proxy has stripped.
_OWN_PATH = re.compile(r"/v\d|/(v\d/models|(v\d/)?health|metrics|docs|openapi\.json|static(-offline-docs)?)(/.*)?")


def _default_database() -> SecretStr:
    folder = user_data_path("pricetree", appauthor=False)
    return SecretStr(f"sqlite:///{folder / 'registry.db'}")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PRICETREE_", env_ignore_empty=True)

    database_url: SecretStr = Field(default_factory=_default_database)
    allow_anonymous: bool = False
    cors_origins: str = ""
    """Separated by commas."""
    root_path: str = ""
    """The prefix under which a proxy offers the service, such as `/prices`."""
    cache_megabytes: PositiveInt = 2048
    access_log: bool = True
    prediction_log: Path | None = None
    """The folder that each priced listing is written to."""
    prediction_log_megabytes: PositiveInt = 1024
    max_file_bytes: PositiveInt = ReadOptions.max_file_bytes
    max_download_seconds: PositiveFloat = ReadOptions.max_download_seconds

    def read_options(
        self, encoding: str, decimal: str | None, columns: dict[str, str], ignore: tuple[str, ...]
    ) -> ReadOptions:
        """What a user said of a file, within these limits."""
        return ReadOptions(encoding, decimal, columns, ignore, self.max_file_bytes, self.max_download_seconds)

    @field_validator("prediction_log")
    @classmethod
    def _expand_home(cls, given: Path | None) -> Path | None:
        """No shell has done so for a value in a unit file or in quotes."""
        return Path(os.path.expanduser(given)) if given else None  # noqa: PTH111 `Path`'s raises for an unknown user.

    @field_validator("root_path")
    @classmethod
    def _check_root_path(cls, given: str) -> str:
        path = f"/{given.strip().strip('/')}".rstrip("/")
        if not _PATH.fullmatch(path):
            message = "Give only a path, of letters, digits, dashes and slashes, such as /prices"
        elif _OWN_PATH.fullmatch(path):
            message = "The service has routes of its own there. Choose another prefix, such as /prices"
        else:
            return path
        raise PydanticCustomError("root_path", "{given} will not do. " + message, {"given": shown(given)})


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        variable = f"PRICETREE_{first['loc'][0]}".upper()
        raise BadOption(f"{variable}: {first['msg']}.") from None
