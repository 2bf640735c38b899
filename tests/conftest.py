import os
from contextlib import closing
from pathlib import Path

import pytest

from foldwise_worker.in_process import InProcess
from tests.harness.examples import example
from tests.harness.local import LocalClient
from tests.harness.servers import missing_servers
from tests.harness.stacks import Embedded, Team

# Processes that end when idle would load their libraries anew for many a test. Tests' own stacks keep the default.
SHARED = {"tricks": True, "api_idle_seconds": 3600}
# Fixtures, or their parameters. The slow ones start Redis and PostgreSQL, or run the examples in the docs.
SLOW_NEEDS = {"team", "team_servers", "postgresql", "run_example"}
COSTLY_NEEDS = {"team", "postgresql", "splits_example"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")
    parser.addoption(
        "--api-examples", type=int, default=5, help="requests that schemathesis makes up for a route"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests with slow fixtures, and group the tests that one process is to run.

    Each process makes its own fixtures, so a file's tests stay together, as do all that share a costly fixture.
    """
    for item in items:
        params = item.callspec.params.values() if hasattr(item, "callspec") else ()
        needs = {*item.fixturenames, *(param for param in params if isinstance(param, str))}
        if needs & SLOW_NEEDS:
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group("costly" if needs & COSTLY_NEEDS else item.path.stem))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    folder = os.environ.get("FOLDWISE_TEST_DATA")
    if not folder:
        pytest.skip("FOLDWISE_TEST_DATA does not name the folder of real files")
    return Path(folder)


@pytest.fixture(scope="session")
def team_servers():
    if missing := missing_servers():
        pytest.skip(f"{' and '.join(missing)} not installed")


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    """Shared by all tests. One that harms a stack starts its own."""
    with Embedded(tmp_path_factory.mktemp("embedded"), **SHARED) as stack:
        yield stack


@pytest.fixture(scope="session")
def team(tmp_path_factory, team_servers):
    with Team(tmp_path_factory.mktemp("team"), **SHARED) as stack:
        yield stack


@pytest.fixture(scope="session")
def api(embedded):
    return embedded.client


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    """Foldwise inside the test's own process. Tests of numbers use it; tests of HTTP and queues use `api`."""
    with closing(InProcess(tmp_path_factory.mktemp("local"))) as foldwise:
        yield LocalClient(foldwise)


@pytest.fixture(scope="session")
def splits_example(local):
    """examples/splits.json, run once for the tests that only read it."""
    return local.run(example("splits"))


@pytest.fixture(scope="module", params=["embedded", "team"])
def stack(request):
    """Runs the test on each stack."""
    return request.getfixturevalue(request.param)
