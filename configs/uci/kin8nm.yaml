# The UCI benchmark on its 20 standard splits: kin8nm.
name: uci-kin8nm
data: {source: uci-kin8nm}
protocol: {kind: standard}
methods: [auto, linear, gradient-boosting]
