"""Comparing methods over many data sets (Demšar 2006)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import scipy  # whose stats take a second to load, and do so at first use

from ensemble_cli.analysis.chance import CHANCE
from ensemble_cli.analysis.paired import holm


@dataclass(frozen=True, eq=False)
class Ranks:
    errors: np.ndarray  # (data set, method); NaN counts as the worst

    @cached_property
    def _errors(self) -> np.ndarray:
        return np.nan_to_num(self.errors, nan=np.finfo(float).max).clip(1e-300)

    @cached_property
    def means(self) -> np.ndarray:
        """(method,). Rank 1 is the lowest error, and equal errors share a rank."""
        return scipy.stats.rankdata(self._errors, axis=1).mean(axis=0)

    @cached_property
    def order(self) -> list[int]:
        """The methods, the best mean rank first."""
        return np.argsort(self.means, kind="stable").tolist()

    @cached_property
    def friedman(self) -> tuple[float, float]:
        """χ² and p, for the hypothesis that all methods are alike. NaN for only two."""
        if self.errors.shape[1] < 3:
            return np.nan, np.nan
        if not np.ptp(self._errors, axis=1).any():
            return 0.0, 1.0
        statistic, p = scipy.stats.friedmanchisquare(*self._errors.T)
        return float(statistic), float(p)

    @property
    def critical_difference(self) -> float:
        """Nemenyi's: mean ranks further apart than this differ."""
        sets, methods = self.errors.shape
        q = scipy.stats.studentized_range.ppf(1 - CHANCE, methods, np.inf) / np.sqrt(2)
        return float(q * np.sqrt(methods * (methods + 1) / (6 * sets)))

    @property
    def least_sets(self) -> int:
        """With fewer, even a method that wins on all is not significant after the correction."""
        return int(np.log2(2 * len(self.pairs) / CHANCE)) + 1

    def log_ratios(self, method: int, against: int) -> np.ndarray:
        """(data set,). Errors in different units can be compared only as ratios."""
        return np.log(self._errors[:, method]) - np.log(self._errors[:, against])

    def wilcoxon(self, method: int, against: int) -> float:
        """The two-sided p of the signed-rank test, with no correction."""
        ratios = self.log_ratios(method, against)
        unequal = ratios[ratios != 0]
        return float(scipy.stats.wilcoxon(unequal).pvalue) if len(unequal) > 1 else 1

    @cached_property
    def pairs(self) -> dict[tuple[int, int], float]:
        """Wilcoxon's p with Holm's correction, for each pair in the order of their mean ranks."""
        pairs = list(combinations(self.order, 2))
        return dict(
            zip(pairs, holm(np.array([self.wilcoxon(*p) for p in pairs])).tolist(), strict=True)
        )

    @cached_property
    def groups(self) -> list[list[int]]:
        """The longest runs of methods, by rank, of which no two are shown to differ."""
        order, groups = self.order, list[list[int]]()
        if self.friedman[1] >= CHANCE:
            return [order]
        for start in range(len(order)):
            group = order[start : start + 1]
            for method in order[start + 1 :]:
                if any(self.pairs[other, method] < CHANCE for other in group):
                    break
                group.append(method)
            if not groups or group[-1] != groups[-1][-1]:
                groups.append(group)
        return groups
