# The UCI benchmark on its 20 standard splits: boston.
name: uci-boston
data: {source: uci-boston}
protocol: {kind: standard}
methods: [auto, linear, gradient-boosting]
