import gc

from hypothesis import HealthCheck, settings

from sinterwise.threads import collect_rarely, use_one_thread

use_one_thread()
collect_rarely()

pytest_plugins = ["tests.databases", "tests.node_opcua.plant"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Hypothesis collects garbage in every test, and would walk all that is imported.
