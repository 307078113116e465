name: navone-ozone
seed: 1
data: {source: ozone}
protocol: {kind: holdout, repeats: 400, train: 125, test: 80, copies: auto}
scaling: {inputs: unit, target: unit}
network:
  hidden: [5]
  activation: logistic
  ramps: 0
training: {trainer: backprop, epochs: 10000, checkpoints: 200, patience: null, rate: 0.1, momentum: 0.2}
members: 30
bootstrap: true
validation: out-of-bag
max_members: null
methods:
- {method: bagging, label: simple}
- neuralbag
- {method: sequential, on_no_gain: skip}
- {method: sequential, label: sequential-stop, on_no_gain: stop}
- {method: top-k, size: sequential}
- {method: random-k, size: sequential}
- {method: top-k, label: top-k-stop, size: sequential-stop}
- {method: random-k, label: random-k-stop, size: sequential-stop}
