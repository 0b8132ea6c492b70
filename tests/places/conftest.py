import pytest

from arena import places


def _present(name):
    if reason := places.find(name).missing():
        pytest.skip(f"{name}: {reason}")
    return name


@pytest.fixture(params=["cuda-sim", "cuda"])
def place(request):
    """On a GPU, the same test shows that the simulator is held to a GPU's results."""
    return _present(request.param)


@pytest.fixture
def cuda():
    return _present("cuda")
