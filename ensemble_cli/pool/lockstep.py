"""Advancing several folds' work together, so that their networks train in the same batches."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from ensemble_cli.model.members.network import Network
from ensemble_cli.training.batching import train
from ensemble_cli.training.request import Request

Result = TypeVar("Result")
Asks = Generator[list[Request], list[Network | None], Result]
"""Code that yields requests, is sent their trained networks, and in the end returns a result."""


def in_lockstep(
    works: Sequence[Asks[Result]], trainer: Callable[[list[Request]], list[Network | None]] = train
) -> list[Result]:
    results: dict[int, Result] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(works)))
    while True:
        asked = {}
        for index, answer in answers.items():
            try:
                asked[index] = works[index].send(answer)
            except StopIteration as end:
                results[index] = end.value
        if not asked:
            return [results[index] for index in range(len(works))]
        trained = iter(trainer([request for each in asked.values() for request in each]))
        answers = {index: [next(trained) for _ in each] for index, each in asked.items()}
