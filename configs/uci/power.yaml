# The UCI benchmark on its 20 standard splits: power.
name: uci-power
data: {source: uci-power}
protocol: {kind: standard}
methods: [auto, linear, gradient-boosting]
