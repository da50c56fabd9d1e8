import pytest

from sklearn_kt import BKTClassifier

VARIANTS = {
    "plain": {},
    "forget": {"forget": True},
    "intervening": {"forget": "intervening"},
    "group": {"prior_by": "group"},
    "first": {"prior_by": "first_answer"},
    "learn": {"learn_by": "video", "forget": True},
    "pair": {"pair_by": "item"},
    "guess": {"guess_by": "item"},
    "ability": {"ability": True},
    "all": {
        "forget": "intervening",
        "prior_by": "first_answer",
        "pair_by": "video",
        "guess_by": "item",
        "ability": True,
    },
}


@pytest.fixture(params=VARIANTS.values(), ids=VARIANTS)
def settings(request):
    return request.param


@pytest.fixture
def fitted(mixed, settings):
    return BKTClassifier(**settings).fit(*mixed[:2])
