import pytest

from pricetree_models.read.names.meanings import Meaning, english_words, guess_columns


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Prix par nuit", "price night"),
        ("pricePerNight", "price night"),
        ("pricepernight", "price night"),
        ("Check-in date", "arrival date"),
        ("Anreisedatum", "arrival date"),
        ("# of nights", "night"),
        ("Anzahl Gäste", "guest"),
        ("Salles de bain", "bathroom"),
        ("入住日期", "arrival date"),
        ("unit.discount", "listing discount"),
        ("Coût ménage", "price cleaning"),
        ("Total (including tax)", "total gross"),
        ("host.id", "host id"),
        ("balconies", "balconie"),
    ],
)
def test_a_name_has_the_same_words_in_any_spelling_or_language(name, words):
    assert english_words(name) == set(words.split())


def test_a_word_that_is_not_accounted_for_makes_a_guess_unsure():
    meanings = {"price": Meaning("night price, price, amount?", allows="base", never="week"), "fee": Meaning("fee")}
    header = ["Amount", "old price", "base_price", "Weekly price", "Nightly price", "colour"]
    guesses = guess_columns(header, meanings)
    found = [(guess.column, guess.is_unsure) for guess in guesses["price"]]
    assert found == [("Nightly price", False), ("base_price", False), ("Amount", True), ("old price", True)]
    assert guesses["fee"] == []
