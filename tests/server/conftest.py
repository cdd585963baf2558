import pytest

from harness import EXAMPLES
from harness.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server.with_files(tmp_path_factory.mktemp("server"), EXAMPLES / "policy.yaml") as running:
        yield running
