"""`PriceRegressor` in scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import pricetree
from pricetree_models.sample import sample_market
from support import SHORT, price_of

# Each repeats the fits of another check with other types of array, and together they take as long as all the rest.
REPEATS = {"check_regressor_data_not_an_array", "check_estimators_dtypes", "check_dtype_object", "check_regressors_int"}


def regressor(**params):
    return pricetree.PriceRegressor(algorithm="ridge", **params)


@pytest.fixture(scope="module")
def market():
    rows = sample_market(150)
    return pd.DataFrame(rows).drop(columns="price"), pd.Series(map(price_of, rows))


@pytest.fixture(scope="module")
def fitted(market):
    return regressor().fit(*market)


def test_it_gives_what_train_does_whatever_x_and_the_index_of_y_say_of_the_price(market, fitted, tmp_path):
    listings, prices = market
    expected = pricetree.train(listings.assign(price=prices), algorithm="ridge").predict(listings)["estimate"]
    assert fitted.predict(listings).tolist() == expected.tolist()

    leaks = {"Price": prices[::-1].to_numpy(), "rate": 1.0, "weekly_price": 7 * prices, "revenue": 100 * prices}
    leaky = listings.assign(**leaks)
    other = regressor(columns={"rate": "price"}).fit(leaky, prices.set_axis(prices.index[::-1]))
    assert other.predict(leaky).tolist() == other.predict(listings).tolist() == expected.tolist()
    with pytest.raises(pricetree.BadOption, match="gives the price away"):
        regressor(features=["score"]).fit(listings.assign(score=2 * prices), prices)
    assert list(tmp_path.iterdir()) == []


def test_a_copy_of_the_target_in_any_other_table_is_left_out(market):
    listings, prices = market
    table = pd.DataFrame({"size": listings["accommodates"], "twice": 2 * prices})
    assert regressor().fit(table, prices).model_.card["features"] == ["size"]


@pytest.mark.parametrize("scale", [FunctionTransformer(np.log, np.exp), StandardScaler(), MinMaxScaler()])
def test_transformed_prices_are_learnt_as_plain_numbers(market, scale):
    listings, prices = market
    listings = listings[list(SHORT)]
    estimates = TransformedTargetRegressor(regressor(), transformer=scale).fit(listings, prices).predict(listings)
    assert np.median(estimates / prices) == pytest.approx(1, abs=0.15)
    assert len(set(estimates)) > 0.9 * len(prices)


def test_scaled_counts_are_not_rounded_and_no_table_gives_a_fee_away(market):
    listings, prices = market
    scaled = pd.DataFrame({"accommodates": listings["accommodates"] / 100})
    noise = np.random.default_rng(0).uniform(1, 3, len(prices))
    scaled[["remainder__revenue", "weekly_price", "cleaningFee"]] = np.outer(noise * prices, [30, 5, 0.2])
    fitted = regressor(target="rent").fit(scaled, prices)
    assert fitted.model_.card["features"] == ["accommodates"]
    assert fitted.score(scaled, prices) > 0.1


def test_a_row_that_the_model_refuses_is_priced_without_its_bad_values(fitted):
    unplaced = {name: value for name, value in SHORT.items() if name not in ("latitude", "longitude")}
    rows = [SHORT, SHORT | {"latitude": 0, "longitude": 0}, SHORT | {"beds": -1}, {"beds": -1}]
    with pytest.warns(UserWarning, match="3 of 4 rows were priced without their bad values. The first: The position"):
        estimates = fitted.predict(pd.DataFrame(rows))
    whole, without_place = fitted.predict(pd.DataFrame([SHORT, unplaced]))
    assert estimates.tolist() == [whole, without_place, whole, fitted.model_.card["median"]]


def test_it_is_cloned_pickled_and_validated_by_host_in_a_pipeline(market, fitted):
    listings, prices = market
    assert not hasattr(clone(fitted), "model_")
    assert pickle.loads(pickle.dumps(fitted)).predict(listings).tolist() == fitted.predict(listings).tolist()
    numbers = listings[["latitude", "longitude", "accommodates", "bedrooms"]].astype(float)
    numbers.loc[::3, "bedrooms"] = np.nan  # The imputer makes these a fraction.
    pipeline = make_pipeline(SimpleImputer().set_output(transform="pandas"), regressor())
    scores = cross_val_score(
        pipeline, numbers, prices, groups=listings["host_id"], cv=GroupKFold(2), error_score="raise"
    )
    assert scores.min() > 0.2


def test_partial_dependence_rises_with_guests_on_a_grid_of_fractions(market, fitted):
    listings = market[0].astype({"accommodates": float})
    result = partial_dependence(fitted, listings, ["accommodates"], grid_resolution=5)
    assert (result["grid_values"][0] % 1).any()
    assert (np.diff(result["average"][0]) > 0).all()


@pytest.mark.filterwarnings("ignore:.*no better", "ignore:unnamed")
def test_the_checks_of_scikit_learn_pass():
    done = REPEATS | {"check_array_api_input"}  # That one needs a variable to be set before SciPy is imported.
    for estimator, check in estimator_checks_generator(regressor()):
        if check.func.__name__ not in done:
            done.add(check.func.__name__)
            check(estimator)
    assert "check_regressors_train" in done
