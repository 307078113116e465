import os

from hypothesis import settings

from ensemble_cli.process import ONE_THREAD

# Tests call trainers outside a unit, which would limit their threads. The idle threads of two test
# processes would then spin against each other.
os.environ.update(ONE_THREAD)
# The tests fill the cores already, so a command starts workers only where a test asks for them.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no core is left waiting for it at the end."""
    items.sort(key=lambda item: item.name != "test_the_tutorial")
