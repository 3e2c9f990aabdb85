"""The models of several markets, which answer together."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

from pricetree._listings import Request
from pricetree._messages import python_errors
from pricetree._model import Model
from pricetree._questions import QuestionFor, Questions
from pricetree._storing import store_all
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Location
from pricetree_models.served import ServedModel
from pricetree_models.tables.job import TableJob
from pricetree_models.tables.markets import Router
from pricetree_models.tables.per_market import open_markets_job
from pricetree_service.refs import require_name


class Markets(Questions, dict[str, Model]):
    """A dict of models by name, as `train` and `load` return it with `per`.

    It answers `predict`, `explain`, `review` and `calendar` as a `Model` does, and sends each listing to the market
    that its `per` names. A table's answer has a further column, `model`.
    """

    def __init__(self, models: Iterable[Model], name: str, per: str) -> None:
        super().__init__((model.name, model) for model in sorted(models, key=lambda model: model.name))
        self.name = name
        self.per = per

    @python_errors()
    def store(self, name: str, *, promote: bool = False, force: bool = False) -> "Markets":
        """Stores markets that were trained without a name, just as `train` would have, and returns those versions."""
        require_name(name)
        versions = [model._to_store(name + market.removeprefix(self.name)) for market, model in self.items()]
        return Markets(map(Model._of, store_all(versions, promote, force)), name, self.per)

    def _is_listing(self, data: Any) -> bool:
        return any(model._is_listing(data) for model in self.values())

    def _model_for(self, listing: Request) -> Model:
        router = Router(self.name, self.per, self)
        parsers = router.parsers(listing.values, {}, sparse=True)
        labels = (parser.parse_cell(listing.values[name]) for name, parser in parsers.items())
        model = self[router.market_of(next(filter(None, labels), None))]
        for name in parsers:
            if not model._card.fields.find(name):  # A market that was trained on its own has no such field.
                del listing.values[name]
        return model

    def _open_job(
        self, question_for: QuestionFor, location: Location, options: ReadOptions
    ) -> AbstractContextManager[TableJob]:
        def load(market: str) -> tuple[str, ServedModel]:
            return self[market]._ref, self[market]._served

        return open_markets_job(question_for, Router(self.name, self.per, self), load, location, options)
