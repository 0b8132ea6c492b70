import pytest

import arena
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


@pytest.fixture
def failure():
    def failure_of(*args, **options):
        with pytest.raises(arena.PrecisionError) as raised:
            arena.check(*args, **options)
        return raised.value.report.failure

    return failure_of
