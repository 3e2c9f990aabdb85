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
# The origin goes into a content security policy, so it is one plain host. A user name there would be sent to all.
_TILES = re.compile(r"(?P<origin>https?://(?P<host>[a-z0-9.-]+)(:\d{1,5})?)/\S*", re.ASCII | re.IGNORECASE)
_TILE_PLACEHOLDERS = {"{z}", "{x}", "{y}"}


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
    map_tiles: str = ""
    """The URL of street tiles for the page's map, with `{z}`, `{x}` and `{y}` in it."""
    map_credit: str = ""
    """What the map says of them."""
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

    @property
    def map_tiles_origin(self) -> str:
        match = _TILES.fullmatch(self.map_tiles)
        return match["origin"] if match else ""

    @property
    def map_tiles_credit(self) -> str:
        match = _TILES.fullmatch(self.map_tiles)
        if not match:
            return ""
        if match["host"].endswith("openstreetmap.org"):  # Its licence asks for these words.
            return self.map_credit or "© OpenStreetMap contributors"
        return self.map_credit or f"Tiles from {match['host']}"

    @field_validator("map_tiles")
    @classmethod
    def _check_map_tiles(cls, given: str) -> str:
        """The message does not repeat the URL, which may hold a provider's key."""
        url = given.strip()
        if url and not (_TILES.fullmatch(url) and set(re.findall(r"\{[^{}]*\}", url)) == _TILE_PLACEHOLDERS):
            message = (
                "Give an http(s) URL on one host, with {z}, {x} and {y} and no other placeholder, "
                "such as https://tiles.example.com/{z}/{x}/{y}.png"
            )
            raise PydanticCustomError("map_tiles", message)
        return url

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
