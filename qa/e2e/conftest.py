import pytest

pytest.register_assert_rewrite("qa.e2e.lab")

from qa.e2e.lab import Lab, TappedLab, small_tree  # noqa: E402 (its assertions are rewritten)
from qa.rig.site import Site  # noqa: E402


@pytest.fixture
def site():
    with Site() as scratch:
        yield scratch
        for log in scratch.directory.rglob("fabric.log"):
            print(log.read_text("latin-1")[-3000:])  # pytest shows it only after a failure


@pytest.fixture
def lab(site):
    """A small fat tree, with no agent on it yet."""
    return Lab(site, small_tree())


@pytest.fixture
def tapped(site):
    """The same, with every packet recorded."""
    return TappedLab(site, small_tree())


@pytest.fixture
def agent(lab):
    """The agent on that fabric, two sweeps in. It must live through the test."""
    started = lab.start_agent()
    yield started
    assert started.running()
