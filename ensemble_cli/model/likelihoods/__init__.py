"""What a target is, and all that follows from that: outputs, losses, mixing and metrics."""

from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.model.likelihoods.categorical import Categorical
from ensemble_cli.model.likelihoods.gaussian import Gaussian
from ensemble_cli.model.likelihoods.likelihood import Likelihood

__all__ = ["LIKELIHOODS", "Categorical", "Gaussian", "Likelihood", "likelihood_of"]

LIKELIHOODS: dict[str, type[Likelihood]] = {each.tag: each for each in (Gaussian, Categorical)}


def likelihood_of(dataset: Dataset) -> Likelihood:
    """The likelihood of a data set's target, before it has learnt anything."""
    return Categorical(len(dataset.classes)) if dataset.classes else Gaussian()
