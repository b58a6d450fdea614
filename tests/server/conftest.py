import pytest

from support.served_models import random_folder
from support.server import serving


@pytest.fixture(scope="session")
def random_model(tmp_path_factory):
    return random_folder(tmp_path_factory.mktemp("served") / "random")


@pytest.fixture(scope="session")
def server(random_model):
    """Of a model with random weights and a context of 256 tokens."""
    with serving(random_model, "--context", "256") as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    return server.client()
