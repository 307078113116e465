"""Advancing several pieces of work together, so that their networks train in the same batches."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

from ensemble_cli.training.batching import Order, train

type Asks[Result] = Generator[Sequence[Order], list[Any], Result]
"""Code that yields orders, is sent what `train` makes of them, and in the end returns a result."""


def together[Result](works: Sequence[Asks[Result]]) -> Asks[list[Result]]:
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
        trained = iter((yield [order for each in asked.values() for order in each]))
        answers = {index: [next(trained) for _ in each] for index, each in asked.items()}


def in_lockstep[Result](
    works: Sequence[Asks[Result]], trainer: Callable[[Sequence[Order]], list[Any]] = train
) -> list[Result]:
    work: Generator[Sequence[Order], Any, list[Result]] = together(works)
    try:
        orders = work.send(None)
        while True:
            orders = work.send(trainer(orders))
    except StopIteration as end:
        return end.value
