"""Settings, from variables that start with PRICETREE_."""

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pricetree_models.errors import BadOption
from pricetree_models.read.options import ReadOptions


def _default_database() -> SecretStr:
    folder = user_data_path("pricetree", appauthor=False)
    return SecretStr(f"sqlite:///{folder / 'registry.db'}")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PRICETREE_", env_ignore_empty=True)

    database_url: SecretStr = Field(default_factory=_default_database)
    allow_anonymous: bool = False
    cors_origins: str = ""
    """Separated by commas."""
    cache_megabytes: PositiveInt = 2048
    access_log: bool = True
    max_file_bytes: PositiveInt = ReadOptions.max_file_bytes
    max_download_seconds: PositiveFloat = ReadOptions.max_download_seconds


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        variable = f"PRICETREE_{first['loc'][0]}".upper()
        raise BadOption(f"{variable}: {first['msg']}.") from None
