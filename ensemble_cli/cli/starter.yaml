# Only `data` is required. `ensemble list` names the methods, trainers and data sets.
seed: 0

# A built-in data set, or your own table, relative to this file:
#   data: {source: houses.csv, target: price, drop: [address]}
# A list of them gives a run for each, and ranks the methods over all.
data: {source: friedman1, rows: 500}

# Also: {kind: holdout, train: 0.8, repeats: 10}, {kind: group, column: patient},
# {kind: time, column: date}. Two repeats or more give a bias-variance breakdown.
protocol: {kind: kfold, folds: 10, repeats: 3}

# Learnt on each fold's training rows: standard, unit, symmetric or none.
# scaling: {inputs: standard, target: standard}

network: {hidden: [10], activation: tanh}

# levenberg-marquardt, backprop, bayesian or adam. Each takes `epochs` and `patience`.
training: {trainer: levenberg-marquardt}

# How many networks the pool has.
members: 20

# The rows that stop and select networks: a share, out-of-bag, cross-fit or none.
validation: 0.2

# An entry may carry options and a label:
#   - {method: sequential, on_no_gain: stop, label: sequential-stop}
methods: [single, bagging, boosting, clustering, sequential, neuralbag]

# One run for each combination, shown side by side:
# sweep:
#   members: [5, 20]
#   network.hidden: [[5], [20]]
