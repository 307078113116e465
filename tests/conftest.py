import os

from ensemble_cli.process import ONE_THREAD

# Tests call trainers outside a unit, which would limit their threads. The idle threads of two test
# processes would then spin against each other.
os.environ.update(ONE_THREAD)
