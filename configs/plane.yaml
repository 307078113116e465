# A plane: 0.6·x1 + 0.3·x2, with noise of variance 0.0025.
seed: 0
data: {source: plane, rows: 1000}
protocol: {kind: kfold, folds: 10, repeats: 3}
network: {hidden: [10], activation: tanh}
training: {trainer: levenberg-marquardt}
members: 20
validation: 0.2
methods: [single, bagging, boosting, clustering, sequential, neuralbag]
