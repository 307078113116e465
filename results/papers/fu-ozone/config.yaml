name: fu-ozone
seed: 1
data: {source: ozone}
protocol: {kind: kfold, repeats: 20, folds: 10, shuffle: false, copies: auto}
scaling: {inputs: none, target: none}
network:
  hidden: [10]
  activation: tanh
  ramps: 0
training: {trainer: levenberg-marquardt, epochs: 100, checkpoints: 100, patience: 6, start: nguyen-widrow,
  damping: 0.001, decrease: 0.1, increase: 10.0, precision: double, curvature_rows: null}
members: 20
bootstrap: true
validation: 0.2
max_members: null
methods:
- single
- bagging
- boosting
- {method: clustering, max_clusters: 20, start: spread}
- {method: top-k, size: clustering}
- {method: random-k, size: clustering}
