"""A real Prometheus on loopback."""

import http.client
import json
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from harness import free_port, wait_until
from harness.programs import program


class Prometheus:
    def __init__(self, folder: Path, scrapes: list[dict[str, Any]], rules: dict[str, Any]) -> None:
        self._folder, self._port = folder, free_port()
        (folder / "rules.json").write_text(json.dumps(rules))
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.json"],
            "scrape_configs": scrapes,
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))

    def __enter__(self) -> Self:
        command = [program("prometheus"), f"--web.listen-address=127.0.0.1:{self._port}"]
        command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        with (self._folder / "prometheus.log").open("w") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        try:
            wait_until(self._is_ready, "Prometheus")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def _is_ready(self) -> bool:
        assert self._process.poll() is None, (self._folder / "prometheus.log").read_text()
        try:
            return self._get("/-/ready")[0] == 200
        except OSError:
            return False

    def _get(self, path: str) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read()

    def call(self, route: str, **parameters: str) -> Any:
        status, body = self._get(f"/api/v1/{route}?{urlencode(parameters)}")
        assert status == 200, body
        return json.loads(body)["data"]

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        found = self.call("query", query=expression)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]
