import pytest

from tests.server.serving import serving
from tests.support import ROOT


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    voices = "--voice", "default", "--voice", ROOT / "tests/fixtures/v2/voice"
    with serving(tmp_path_factory.mktemp("server"), *voices, "--wyoming_port", 0) as running:
        yield running
