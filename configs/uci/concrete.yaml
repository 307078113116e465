# The UCI benchmark on its 20 standard splits: concrete.
name: uci-concrete
data: {source: uci-concrete}
protocol: {kind: standard}
methods: [auto, linear, gradient-boosting]
