"""A served model's questions about a listing as it was sent: each prices it first, as its route does."""

from pricetree_models.estimators.ranges import COVERAGE


def explain(model, listing, target=None, **pricing):
    return model.explain(model.price_one(listing, **pricing), target)


def review(model, listing, price, **pricing):
    asking_price = model.reviewer.read_price(price)
    return model.review(model.price_one(listing, **pricing), asking_price)


def decision_path(model, listing, target=None, **page):
    return model.decision_path(model.price_one(listing), target, **page)


def what_if(model, listing, changes, target=None, **pricing):
    return model.what_if(model.price_one(listing, **pricing), changes, target)


def calendar(model, listing, stay, coverage=COVERAGE):
    return model.calendar(model.price_one(listing, coverage=coverage), model.stay_pricer.plan(stay))
