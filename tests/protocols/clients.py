"""Other people's clients against the real daemon: NumPy's files, tritonclient and Schemathesis."""

import io
import json
import os
import subprocess
import sys
import time
import unittest
from pathlib import Path

import numpy as np
import requests
import schemathesis
import tritonclient.http as triton
from openapi_spec_validator import validate
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from bench.client import Daemon, to_npy

X = np.array([[0, 2], [1, 5], [3, 1], [4, 4], [6, 0]])
Y = np.array([1, 4, 2, 7, 3])
POINTS = np.array([[1, 1], [2, 3], [5, 5]])
FIXED = {"kernel": {"variance": 4, "length_scale": 2}, "noise_variance": 0.1, "mean": 0}
EXAMPLES = os.environ.get("GPRD_SCHEMA_EXAMPLES", "25")


def setUpModule():
    global ADDRESS, URL
    daemon = unittest.enterModuleContext(Daemon(Path("build/gprd"), ["--max-answer-numbers", "100000"]))
    ADDRESS = f"127.0.0.1:{daemon.port}"
    URL = f"http://{ADDRESS}"


def call(method, path, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, URL + path, timeout=300, **options)


def fit(name, y=Y):
    call("POST", "/fit", json={"model": name, "x": X.tolist(), "y": y.tolist(), **FIXED}).raise_for_status()


def posterior():
    """The mean and variance at POINTS under FIXED."""

    def matern(a, b):
        r = np.sqrt(3) * np.linalg.norm(a[:, None] - b, axis=2) / 2
        return 4 * (1 + r) * np.exp(-r)

    weights = np.linalg.solve(matern(X, X) + 0.1 * np.eye(len(X)), matern(X, POINTS))
    return weights.T @ Y, 4 - np.sum(weights * matern(X, POINTS), axis=0)


class NumPy(unittest.TestCase):
    def test_every_type_and_order_gives_the_posterior(self):
        headers = {"Content-Type": "application/x-npy", "Accept": "application/x-npy"}
        query = {"model": "npy"} | {name: json.dumps(value) for name, value in FIXED.items()}
        for dtype in ["<f8", ">f8", "<f4", ">f4", "<f2", "<i8", ">i4", "<u2", "i1"]:
            for order, version in [("C", (1, 0)), ("F", (2, 0)), ("F", (3, 0))]:
                body = io.BytesIO()
                np.lib.format.write_array(body, np.c_[X, Y].astype(dtype, order), version)
                call("POST", "/fit", params=query, headers=headers, data=body.getvalue()).raise_for_status()
                answer = call("POST", "/predict?model=npy", headers=headers, data=to_npy(POINTS))
                np.testing.assert_allclose(np.load(io.BytesIO(answer.content)).T, posterior(), 1e-10)


class Triton(unittest.TestCase):
    def setUp(self):
        fit("one")
        fit("two", np.c_[Y, 2 * Y])
        self.client = self.enterContext(triton.InferenceServerClient(ADDRESS))

    def infer(self, model, points, binary=True, **options):
        tensor = triton.InferInput("x", list(points.shape), np_to_triton_dtype(points.dtype))
        tensor.set_data_from_numpy(points, binary_data=binary)
        return self.client.infer(model, [tensor], **options)

    def test_health_and_metadata(self):
        self.assertTrue(self.client.is_server_live() and self.client.is_server_ready())
        self.assertTrue(self.client.is_model_ready("one"))
        self.assertFalse(self.client.is_model_ready("absent"))
        self.assertIn("binary_tensor_data", self.client.get_server_metadata()["extensions"])
        self.assertEqual(self.client.get_model_metadata("one")["inputs"][0]["shape"], [-1, 2])

    def test_json_and_binary_tensors_give_the_posterior(self):
        for dtype, binary in [("f8", True), ("f8", False), ("f4", True), ("i4", True), ("i8", False)]:
            outputs = [
                triton.InferRequestedOutput("variance", binary),
                triton.InferRequestedOutput("mean", not binary),
            ]
            result = self.infer("one", POINTS.astype(dtype), binary, outputs=outputs, request_id="7")
            np.testing.assert_allclose(
                [result.as_numpy("mean"), result.as_numpy("variance")], posterior(), 1e-10
            )
            self.assertEqual(result.get_response()["id"], "7")

    def test_parameters_and_several_outputs(self):
        result = self.infer("two", POINTS, parameters={"interval": 0.95, "samples": 4})
        np.testing.assert_allclose(result.as_numpy("mean"), np.outer(posterior()[0], [1, 2]), 1e-10)
        self.assertTrue(np.all(result.as_numpy("lower") < result.as_numpy("mean")))
        self.assertEqual(result.as_numpy("samples").shape, (4, 3, 2))

    def test_tritons_own_options_and_configuration(self):
        result = self.infer("one", POINTS, timeout=1_000_000, priority=2)
        np.testing.assert_allclose(result.as_numpy("mean"), posterior()[0], 1e-10)
        self.assertEqual(self.client.get_model_config("one")["input"][0]["dims"], [-1, 2])

    def test_an_error_reaches_the_caller(self):
        with self.assertRaisesRegex(InferenceServerException, "the model has 2 inputs"):
            self.infer("one", np.ones((1, 3)))


class OpenApi(unittest.TestCase):
    def setUp(self):
        self.description = call("GET", "/openapi.json").json()

    def test_the_description_is_valid(self):
        validate(self.description)

    def test_successful_answers_fit_their_schemas(self):
        """Generated requests seldom succeed, so these reach the fields that they leave out."""
        schema = schemathesis.openapi.from_dict(self.description)

        def check(method, path, status=200, name="rich", **options):
            answer = call(method, path.format(name=name, id=name), **options)
            self.assertEqual(answer.status_code, status, answer.text)
            self.assertIn(
                answer.headers["Content-Type"].split(";")[0],
                self.description["paths"][path][method.lower()]["responses"][str(status)]["content"],
            )
            schema[path][method].validate_response(answer)
            return answer

        kernel = {"type": "sum", "terms": ["linear", {"type": "periodic", "period": 3, "inputs": [0]}]}
        table = {
            "headers": {"Content-Type": "text/csv"},
            "data": "date,v,y\n2024-01-01,1,2\n2024-01-02,1,\n2024-01-05,2,3\n",
        }
        check("POST", "/columns", **table)
        check("POST", "/fit", params={"noise_variance": "v", "gradient": "true"}, **table)
        check(
            "POST",
            "/fit",
            json={
                "x": X.tolist(),
                "y": Y.tolist(),
                "method": "vecchia",
                "noise_variance": Y.tolist(),
                "kernel": "matern32",
            },
        )
        request = {
            "model": "rich",
            "x": X.tolist(),
            "y": np.c_[Y, -Y].tolist(),
            "kernel": kernel,
            "gradient": True,
        }
        job = check("POST", "/fit", 202, json=request, headers={"Prefer": "respond-async"}).json()["job"]
        while (state := check("GET", "/jobs/{id}", name=job).json()["state"]) in ("queued", "running"):
            time.sleep(0.1)
        self.assertEqual(state, "done")
        asked = {"interval": 0.9, "covariance": True, "samples": 2, "gradient": True}
        check("POST", "/predict", json={"model": "rich", "x": [[1, 2], [None, 1]], **asked})
        tensor = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [1, 2]}
        check("POST", "/v2/models/{name}/infer", json={"id": "1", "inputs": [tensor], "parameters": asked})
        check("POST", "/models/{name}/append", json={"x": [[2, 2]], "y": [[1, 0]], "refit": True})
        shops = "id,shop,kind,date,y\n" + "".join(
            f"{i},{i % 2},{'pq'[i // 2 % 2]},2024-01-{i + 10},{i % 5}\n" for i in range(16)
        )
        labelled = {"headers": table["headers"], "data": shops}
        check("POST", "/fit", params={"model": "labels"}, **labelled)
        point = {"shop": 1, "kind": "new", "date": "2024-02-01"}
        check("POST", "/predict", json={"model": "labels", "x": [point], "quantiles": [0.5], "exceed": 1})
        check("POST", "/fit", params={"model": "shops", "group": "shop", "x": "date"}, **labelled)
        check("POST", "/predict", json={"model": "shops", "horizon": 2})
        check("PUT", "/models/{name}/file", data=check("GET", "/models/{name}/file").content)
        for path, methods in self.description["paths"].items():
            if "get" in methods and "{id}" not in path:
                check("GET", path, name="main.js" if path.startswith("/page/") else "rich")
        check("DELETE", "/jobs/{id}", name=job)
        check("DELETE", "/models/{name}")

    def test_generated_requests_get_answers_within_the_schema(self):
        fit("demo")
        checks = [
            "not_a_server_error",
            "status_code_conformance",
            "content_type_conformance",
            "response_headers_conformance",
            "response_schema_conformance",
        ]
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{URL}/openapi.json"]
        command += ["--checks", ",".join(checks), "--max-examples", EXAMPLES]
        command += ["--seed", "1", "--request-timeout", "300", "--suppress-health-check", "all"]
        command += ["--generation-database", "none", "--no-color"]
        subprocess.run(command, check=True, cwd="build")


if __name__ == "__main__":
    unittest.main()
