import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gprd
import numpy as np
import pandas as pd
import pytest

GIVEN = {"kernel": {"variance": 1, "length_scale": 0.5}, "noise_variance": 0.01, "mean": 0, "persist": False}


def waves(n, d=2, seed=0):
    x = np.random.default_rng(seed).uniform(size=(n, d))
    return x, np.sin(4 * x).sum(axis=1)


def test_arrays_give_the_textbook_posterior(client):
    def covariance(a, b):
        r = np.sqrt(3) * np.linalg.norm(a[:, None] - b[None], axis=2) / 0.5
        return (1 + r) * np.exp(-r)

    (x, y), (new, _) = waves(80), waves(50, seed=1)
    weights = np.linalg.solve(covariance(x, x) + 0.01 * np.eye(80), covariance(x, new))
    answer = client.fit(x, y, **GIVEN).predict(new, covariance=True)
    np.testing.assert_allclose(answer.mean, weights.T @ y, atol=1e-10)
    np.testing.assert_allclose(
        answer.covariance, covariance(new, new) - covariance(new, x) @ weights, atol=1e-10
    )


@pytest.mark.parametrize("outputs", [(), (1,), (2,)])
def test_npy_and_json_give_the_same_results(client, outputs):
    x, y = waves(60)
    y = np.multiply.outer(y, np.arange(1, 1 + outputs[0])) if outputs else y
    model, new = client.fit(x, y, **GIVEN), waves(40, seed=1)[0]
    new[3, 0] = np.nan
    fields = {
        "interval": 0.9,
        "covariance": True,
        "samples": 3,
        "gradient": True,
        "quantiles": [0.1, 0.5],
        "exceed": 1,
    }
    binary, text = model.predict(new, **fields), model.predict(new.tolist(), **fields)
    assert len(binary) == 10
    assert binary.mean.shape == (40, *outputs)
    for name, values in binary.items():
        np.testing.assert_array_equal(values, text[name], err_msg=name)
    assert binary.to_frame().equals(text.to_frame())


def test_a_frame_keeps_its_names_categories_and_index(client, houses):
    model = client.fit(houses, "price", persist=False)
    assert model["inputs"] == ["size", "district"]
    assert sorted(model["categories"]["district"]) == ["east", "north", "south, far"]
    table = model.predict(houses[["district", "size"]].tail(5), interval=0.9).to_frame()
    assert table.index.equals(houses.index[-5:])
    np.testing.assert_allclose(table["mean"], houses["price"].tail(5), atol=10)
    assert model.append(houses.head(2))["n"] == 122
    assert len(model.loo().mean) == 122
    assert model.explain()["inputs"][0]["name"] == "size"
    assert [c["name"] for c in client.columns(houses)["columns"]] == list(houses)


def test_coded_categories_groups_and_noise_for_each_row(client, houses):
    coded = houses.assign(district=houses["district"].factorize()[0]).astype({"district": "category"})
    assert list(client.fit(coded[["size", "district"]], coded["price"], persist=False)["categories"]) == [
        "district"
    ]
    model = client.fit(
        houses[["size"]],
        houses["price"],
        group=houses["district"],
        noise_variance=np.full(120, 9),
        persist=False,
    )
    answer = model.predict(np.array([100, 100]), group=["east", "north"])
    np.testing.assert_allclose(answer.mean, [320, 250], atol=3)


def test_dates_and_a_horizon(client, tmp_path):
    months = pd.date_range("2020-01-01", periods=48, freq="MS")
    frame = pd.DataFrame(
        {"month": months, "sales": np.arange(48.0) + np.random.default_rng(0).normal(0, 0.1, 48)}
    )
    frame.to_csv(tmp_path / "sales.csv", index=False)
    for data in [
        (frame,),
        (tmp_path / "sales.csv",),
        (months.to_numpy(), frame["sales"]),
        (list(months), frame["sales"]),
    ]:
        answer = client.fit(*data, persist=False).predict(horizon=2)
        assert answer.x.tolist() == ["2024-01-01", "2024-02-01"]
        np.testing.assert_allclose(answer.mean, [48, 49], atol=0.5)


def test_the_daemons_messages_are_raised_and_warned(client):
    with pytest.raises(gprd.GprdError, match="y has 2 rows, but x has 3") as caught:
        client.fit([1, 2, 3], [1, 2])
    assert (caught.value.code, caught.value.field, caught.value.status) == ("wrong_length", "y", 400)
    with pytest.warns(gprd.GprdWarning, match="rows_skipped"):
        client.fit([1, 2, 3], [1, float("nan"), 2], **GIVEN)
    with pytest.raises(gprd.GprdError, match="same x but different y"):
        client.fit([1, 1], [1, 2], noise_variance=0, progress=True)
    with pytest.raises(gprd.GprdError, match="token"):
        gprd.Client(client.url, token="wrong").models()


def test_a_body_past_the_limit_gets_the_daemons_reason():
    with gprd.local("--max-body", "1M") as small, pytest.raises(gprd.GprdError, match="max-body"):
        small.fit(*waves(400_000))


def test_models_are_listed_exported_imported_and_deleted(client):
    x, y = waves(30)
    first = client.fit(x, y, model="first", **GIVEN)
    second = pickle.loads(pickle.dumps(client)).import_model("second", first.export())
    np.testing.assert_array_equal(first.predict(x).mean, second.predict(x).mean)
    assert client.model("second")["n"] == 30
    first.delete()
    assert {"first", "second"} & {m["model"] for m in client.models()} == {"second"}
    assert client.health()["status"] == "ok"
    assert "gprd_" in client.metrics()
    assert "/fit" in client.openapi()["paths"]


def test_a_notebook_shows_the_summary_and_plot_as_text(client, houses):
    with pytest.warns(gprd.GprdWarning):
        model = client.fit(houses.rename(columns={"size": "<b>"}).head(9), "price", persist=False)
    model.description["summary"] += " <script>"
    page = model._repr_html_()
    assert "&lt;script&gt;" in page
    assert '<img src="data:image/svg+xml;base64,' in page


@pytest.mark.parametrize("progress", [False, True])
def test_ctrl_c_cancels_a_fit(client, capsys, progress):
    slow = {"kernel": "matern32", "optimize": {"restarts": 1000}, "persist": False, "model": "slow"}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        client.fit(*waves(8000, 8), progress=progress, **slow)
    deadline = time.monotonic() + 20
    while "gprd_queued_fits 0" not in client.metrics():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert "slow" not in {m["model"] for m in client.models()}
    assert ("evaluations" in capsys.readouterr().err) == progress


def test_threads_share_a_client_and_idle_connections_are_replaced():
    with gprd.local("--idle-timeout", "1") as private:
        x, y = waves(30)
        model = private.fit(x, y, **GIVEN)
        with ThreadPoolExecutor(4) as pool:
            means = list(pool.map(lambda row: model.predict(row[None]).mean[0], x))
        time.sleep(2.5)
        np.testing.assert_allclose(means, model.predict(x).mean)
    with pytest.raises(ConnectionRefusedError, match="no gprd answers"):
        private.health()
