"""Numbered versions, their aliases and the API's keys, in SQLite or PostgreSQL."""

from pricetree_service.registry.aliases import Aliases
from pricetree_service.registry.database import Database
from pricetree_service.registry.deadlines import Deadlines
from pricetree_service.registry.keys import Keys
from pricetree_service.registry.versions import Versions


class Registry:
    def __init__(self, url: str, deadlines: Deadlines | None = None) -> None:
        self.database = Database(url, deadlines or Deadlines())
        self.versions = Versions(self.database)
        self.aliases = Aliases(self.database)
        self.keys = Keys(self.database)
