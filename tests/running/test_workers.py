import sys
import threading

import pytest

from ensemble_cli.running.workers import Job, Workers


def test_an_interruption_just_after_a_submission_breaks_no_thread(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    broken, interval = [], sys.getswitchinterval()
    monkeypatch.setattr(threading, "excepthook", broken.append)
    jobs = [Job(None, unit, print) for unit in (tuple, tuple, tuple, interrupt)]
    sys.setswitchinterval(1)  # keeps the pool's own thread behind this one
    try:
        for _ in range(40):
            with pytest.raises(KeyboardInterrupt):
                Workers(jobs=2).run(jobs, False, print)
    finally:
        sys.setswitchinterval(interval)
    assert broken == []
