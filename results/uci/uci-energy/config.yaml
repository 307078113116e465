name: uci-energy
seed: 0
data: {source: uci-energy}
protocol: {kind: standard, repeats: 20}
scaling: {inputs: standard, target: standard}
network:
  hidden: [10]
  activation: tanh
  ramps: 0
training: {trainer: levenberg-marquardt, epochs: 40, checkpoints: 100, patience: null, start: small,
  damping: 3.0, decrease: 0.5, increase: 4.0, precision: single, curvature_rows: 8}
members: 20
bootstrap: true
validation: 0.2
max_members: null
methods: [auto, linear, gradient-boosting]
