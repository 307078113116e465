# Navone, Granitto, Verdes and Ceccatto, Table 1: Ozone.
# docs/reproduction.md explains each setting that the paper leaves open.
data: {source: ozone}
protocol: {kind: holdout, train: 125, test: 80, repeats: 20}
scaling: {inputs: unit, target: unit}
network: {hidden: [5], activation: logistic}
training: {trainer: backprop, epochs: 10000, rate: 0.1, momentum: 0.2, checkpoints: 200}
members: 30
validation: out-of-bag
methods:
  - {method: bagging, label: simple}
  - neuralbag
  - sequential
  - {method: sequential, on_no_gain: stop, label: sequential-stop}
  - {method: top-k, size: sequential}
  - {method: random-k, size: sequential}
  - {method: top-k, size: sequential-stop, label: top-k-stop}
  - {method: random-k, size: sequential-stop, label: random-k-stop}
