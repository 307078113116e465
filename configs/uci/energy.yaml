# The UCI benchmark on its 20 standard splits: energy.
name: uci-energy
data: {source: uci-energy}
protocol: {kind: standard}
methods: [auto, linear, gradient-boosting]
