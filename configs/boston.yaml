# Boston Housing, without the column B (see data/README.md).
seed: 0
data: {source: boston}
protocol: {kind: kfold, folds: 10, repeats: 3}
network: {hidden: [10], activation: tanh}
training: {trainer: levenberg-marquardt}
members: 20
validation: 0.2
methods: [single, bagging, boosting, clustering, sequential, neuralbag]
