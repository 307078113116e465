# The UCI benchmark on its 20 standard splits: wine.
name: uci-wine
data: {source: uci-wine}
protocol: {kind: standard}
methods: [auto, linear, gradient-boosting]
