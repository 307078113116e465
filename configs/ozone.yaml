# Daily ozone in Los Angeles, from eight weather measurements.
seed: 0
data: {source: ozone}
protocol: {kind: kfold, folds: 10, repeats: 3}
network: {hidden: [10], activation: tanh}
training: {trainer: levenberg-marquardt}
members: 20
validation: 0.2
methods: [single, bagging, boosting, clustering, sequential, neuralbag]
