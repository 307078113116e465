# The UCI benchmark on its 20 standard splits: yacht.
name: uci-yacht
data: {source: uci-yacht}
protocol: {kind: standard}
methods: [auto, linear, gradient-boosting]
