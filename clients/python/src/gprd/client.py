"""Every call of the daemon. Keyword arguments are the fields of its HTTP interface."""

import base64
import html
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import numpy as np

from gprd import tables
from gprd.connection import Body, Connection, GprdError, pass_on_warnings
from gprd.progress import ProgressBar, is_watched
from gprd.results import Results

FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.002, 0.1


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _path(model: str, rest: str = "") -> str:
    return f"/models/{quote(model, safe='')}{rest}"


class Client:
    """A daemon at `url`, which defaults to $GPRD_URL and then to the daemon's default address.

    `token` defaults to $GPRD_TOKEN. A client may be shared between threads, and pickled.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, timeout: float | None = None
    ) -> None:
        self._connection = Connection(url, token, timeout)

    @property
    def url(self) -> str:
        return self._connection.url

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def close(self) -> None:
        self._connection.close()

    def _get(self, path: str, **query: Any) -> Any:
        return self._connection.ask("GET", path, Body(query=query))

    def _model(self, description: dict[str, Any]) -> "Model":
        pass_on_warnings(description)
        return Model(self, description)

    def fit(self, x: Any, y: Any = None, *, progress: bool | None = None, **fields: Any) -> "Model":
        """Fits arrays, lists, a frame or the path of a table. With the last two, `y` may name columns.

        `inputs` chooses among a table's columns. `progress` defaults to whether a person is watching.
        Ctrl-C cancels the fit.
        """
        if progress or (progress is None and is_watched()):
            return self.wait(self.submit(x, y, **fields), progress=True)
        return self._model(self._connection.ask("POST", "/fit", self._fit_body(x, y, fields)))

    @staticmethod
    def _fit_body(x: Any, y: Any, fields: dict[str, Any]) -> Body:
        fields["x"] = fields.pop("inputs", None)
        return tables.encode(x, y, _given(fields), is_fit=True)

    def submit(self, x: Any, y: Any = None, **fields: Any) -> str:
        """Starts a fit as a job, and returns its ID."""
        body = self._fit_body(x, y, fields)
        return str(self._connection.ask("POST", "/fit", body, Prefer="respond-async")["job"])

    def wait(self, job: str, progress: bool = False) -> "Model":
        """The job's model, once it is done. Ctrl-C cancels the job."""
        bar, began, pause = ProgressBar(), time.monotonic(), FIRST_POLL_SECONDS
        try:
            while (state := self.job(job))["state"] in ("queued", "running"):
                if progress:
                    bar.show(state, time.monotonic() - began)
                time.sleep(pause)
                pause = min(1.3 * pause, LONGEST_POLL_SECONDS)
        except KeyboardInterrupt:
            self.cancel(job)
            raise
        finally:
            bar.clear()
        if state["state"] == "done":
            return self._model(state["result"])
        raise GprdError.of(
            state.get("error") or {"code": state["state"], "message": f"the job was {state['state']}"}
        )

    def job(self, job: str) -> dict[str, Any]:
        return dict(self._get(f"/jobs/{quote(job, safe='')}"))

    def jobs(self) -> list[dict[str, Any]]:
        return list(self._get("/jobs")["jobs"])

    def cancel(self, job: str) -> dict[str, Any]:
        return dict(self._connection.ask("DELETE", f"/jobs/{quote(job, safe='')}"))

    def predict(self, model: str, x: Any = None, **fields: Any) -> Results:
        """Predicts at the points `x`, or with `horizon` at a series' next steps."""
        fields = _given(fields | {"model": model})
        body = tables.encode(x, None, fields)
        if body.kind == tables.NPY and isinstance(x, np.ndarray):
            content = self._connection.call("POST", "/predict", body, Accept=tables.NPY)
            return Results.from_npy(content, fields, x.size // len(x))
        answer = self._connection.ask("POST", "/predict", body)
        pass_on_warnings(answer)
        return Results.from_json(answer, x.index if hasattr(x, "iloc") else None)

    def append(self, model: str, x: Any, y: Any = None, **fields: Any) -> "Model":
        body = tables.encode(x, y, _given(fields))
        return self._model(self._connection.ask("POST", _path(model, "/append"), body))

    def loo(self, model: str) -> Results:
        """Each row predicted from the others."""
        return Results.from_json(self._get(_path(model, "/loo")))

    def explain(self, model: str, **fields: Any) -> dict[str, Any]:
        return dict(self._get(_path(model, "/explain"), **fields))

    def plot(self, model: str, **fields: Any) -> str:
        """SVG text. Write the field `from` as `from_`."""
        query = {name.rstrip("_"): value for name, value in fields.items()}
        return self._connection.call("GET", _path(model, "/plot.svg"), Body(query=query)).decode()

    def model(self, name: str) -> "Model":
        return Model(self, self.describe(name))

    def describe(self, model: str, group: str | None = None) -> dict[str, Any]:
        return dict(self._get(_path(model), group=group))

    def models(self) -> list[dict[str, Any]]:
        return list(self._get("/models")["models"])

    def delete(self, model: str) -> None:
        self._connection.call("DELETE", _path(model))

    def export_model(self, model: str) -> bytes:
        return self._connection.call("GET", _path(model, "/file"))

    def import_model(self, name: str, content: bytes) -> "Model":
        body = Body(content, "application/octet-stream")
        return Model(self, self._connection.ask("PUT", _path(name, "/file"), body))

    def suggest(self, space: Mapping[str, Any], trials: Any = (), **fields: Any) -> dict[str, Any]:
        """The next trials, given those so far as records or a frame."""
        records = trials.to_dict("records") if tables.is_frame(trials) else list(trials)
        body = Body.of(_given(fields) | {"space": space, "trials": tables.with_nulls(records)})
        answer = dict(self._connection.ask("POST", "/suggest", body))
        pass_on_warnings(answer)
        return answer

    def columns(self, table: Any, **fields: Any) -> dict[str, Any]:
        """What each column of a frame or a file holds, and the role that a fit would give it."""
        y = fields.pop("y", None)
        return dict(self._connection.ask("POST", "/columns", tables.encode(table, y, _given(fields))))

    def health(self) -> dict[str, Any]:
        return dict(self._get("/health"))

    def metrics(self) -> str:
        return self._connection.call("GET", "/metrics").decode()

    def openapi(self) -> dict[str, Any]:
        return dict(self._get("/openapi.json"))


class Model:
    """A model in the daemon, with its description. Index it for the description's fields."""

    def __init__(self, client: Client, description: dict[str, Any]) -> None:
        self.client, self.description = client, description
        self.name: str = description["model"]

    def __getitem__(self, field: str) -> Any:
        return self.description[field]

    def predict(self, x: Any = None, **fields: Any) -> Results:
        return self.client.predict(self.name, x, **fields)

    def append(self, x: Any, y: Any = None, **fields: Any) -> "Model":
        self.description = self.client.append(self.name, x, y, **fields).description
        return self

    def loo(self) -> Results:
        return self.client.loo(self.name)

    def explain(self, **fields: Any) -> dict[str, Any]:
        return self.client.explain(self.name, **fields)

    def plot(self, **fields: Any) -> str:
        return self.client.plot(self.name, **fields)

    def export(self) -> bytes:
        return self.client.export_model(self.name)

    def delete(self) -> None:
        self.client.delete(self.name)

    def __repr__(self) -> str:
        summary = self.description.get("summary", "")
        inputs = "1 input" if self["d"] == 1 else f"{self['d']} inputs"
        return f"Model {self.name}: {self['n']} rows, {inputs}. {summary}".rstrip()

    def _repr_html_(self) -> str:
        """For notebooks. A model that cannot be drawn shows the reason."""
        lines = [repr(self), *(warning["message"] for warning in self.description.get("warnings", ()))]
        try:
            picture = (
                f'<img src="data:image/svg+xml;base64,{base64.b64encode(self.plot().encode()).decode()}">'
            )
        except (GprdError, OSError) as error:
            picture = ""
            lines.append(str(error))
        return "".join(f"<p>{html.escape(line)}</p>" for line in lines) + picture
