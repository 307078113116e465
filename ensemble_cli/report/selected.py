"""What `ensemble select` says: which of the user's models to keep, and what that gains."""

from ensemble_cli.model.metrics import METRICS
from ensemble_cli.report.conclusion import Ranking
from ensemble_cli.report.formats import Listing, figure
from ensemble_cli.report.tables import Scores
from ensemble_cli.storage.run import WEIGHTS, Run

NEAR, LISTED = 0.005, 40
YARDSTICKS = {"best-one": "the best one alone", "bagging": "the plain average"}


def selection_listings(run: Run) -> list[Listing]:
    ranking = Ranking.of(Scores.of(run))
    usable = [label for label in ranking.order if ranking.kind(label) not in ("single", "random-k")]
    if not usable:
        return [ranking.listing()]
    metric, weights, best = METRICS[ranking.metric], run.table(WEIGHTS), ranking.value(usable[0])
    near = [each for each in usable if abs(ranking.value(each) - best) <= NEAR * abs(best)]
    label = min(near or usable[:1], key=lambda each: (weights.method == each).sum())
    kept = weights[weights.method == label]
    notes = [f"and {len(kept) - LISTED} more"] * (len(kept) > LISTED)
    if label != usable[0]:
        notes.append(f"{label} is within {NEAR:.1%} of {usable[0]}, with fewer models.")
    for other, words in YARDSTICKS.items():
        if other in ranking.order and other != label and (theirs := ranking.value(other)):
            change = ranking.value(label) / theirs - 1
            chance = ", which chance can explain" * bool(
                label == ranking.order[0] and ranking.mark(other)
            )
            notes.append(
                f"Against {words} ({figure(theirs, metric.form)}), the {metric.label} is "
                f"{abs(change):.1%} {'higher' if change > 0 else 'lower'}{chance}."
            )
    notes.append(
        f"{label} chose these on all rows; its error above is from rows that it did not see. "
        f"Every selector's choice is in {WEIGHTS}.csv."
    )
    title = f"Keep {len(kept)} of {run.record['data']['models']} models, with these weights"
    rows = [(name, f"{weight:.4f}") for name, weight in zip(kept.model, kept.weight, strict=True)]
    return [ranking.listing(), Listing(title, ("model", "weight"), rows[:LISTED], notes)]
