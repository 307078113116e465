import random

import pytest

from tests.fuzzing import READERS


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", READERS)
def test_changed_files_are_read_or_refused_and_nothing_else(tmp_path, name):
    (seeds, read), rng, outcomes = READERS[name], random.Random(0), []
    for seed in seeds():
        assert read(seed, tmp_path / "input")
        for _ in range(60):
            data, length = bytearray(seed), min(len(seed), 6000)
            for _ in range(rng.randint(1, 3)):
                at, other = rng.randrange(length), rng.randrange(length)
                data[at : at + rng.randint(0, 2)] = seed[other : other + rng.randint(0, 3)]
            outcomes.append(read(bytes(data), tmp_path / "input"))
    assert any(outcomes) and not all(outcomes)
