import gc
import pickle

import numpy as np
import pytest
from gprd import GPClassifier, GPRegressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.usefixtures("client")


@parametrize_with_checks([GPRegressor(), GPRegressor(kernel="matern32"), GPClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_frame_with_text_gets_honest_deviations(houses):
    x, y = houses[["size", "district"]], houses["price"]
    regressor = GPRegressor().fit(x[:80], y[:80])
    mean, deviation = regressor.predict(x[80:], return_std=True)
    lower, upper = regressor.predict_interval(x[80:])
    assert 0.7 < np.std((mean - y[80:]) / deviation) < 1.4
    assert np.mean((lower < y[80:]) & (y[80:] < upper)) > 0.85
    np.testing.assert_allclose(
        np.diag(regressor.predict(x[80:], return_cov=True)[1]), deviation**2, rtol=1e-6
    )


def test_pipelines_and_searches_leave_no_models(client, houses):
    gc.collect()
    before = client.models()
    x, dear = houses[["size", "price"]].to_numpy(), np.where(houses["district"] == "east", "dear", "cheap")
    assert (
        cross_val_score(make_pipeline(StandardScaler(), GPClassifier()), x, dear, cv=3, n_jobs=2).min() > 0.9
    )
    search = GridSearchCV(GPRegressor(), {"kernel": ["matern32", "linear"]}, cv=3).fit(
        x[:, :1], np.sin(x[:, 0] / 10)
    )
    assert search.best_params_ == {"kernel": "matern32"}
    del search
    gc.collect()
    assert client.models() == before


def test_an_estimator_outlives_its_model_in_the_daemon(client, houses):
    x, y = houses[["size", "district"]], houses["price"]
    regressor = GPRegressor().fit(x, y)
    expected, stored = regressor.predict(x), pickle.dumps(regressor)
    regressor.model().delete()
    np.testing.assert_array_equal(regressor.predict(x), expected)
    del regressor
    np.testing.assert_array_equal(pickle.loads(stored).predict(x), expected)
