# Friedman #1: 10·sin(π·x1·x2) + 20·(x3 - 0.5)² + 10·x4 + 5·x5, with noise of variance 1.
seed: 0
data: {source: friedman1, rows: 2800, inputs: 5}
protocol: {kind: kfold, folds: 10, repeats: 3}
network: {hidden: [10], activation: tanh}
training: {trainer: levenberg-marquardt}
members: 20
validation: 0.2
methods: [single, bagging, boosting, clustering, sequential, neuralbag]
