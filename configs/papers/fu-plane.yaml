# Fu, Hu and Zhao, Table 3: Plane.
# docs/reproduction.md explains each setting that the paper leaves open.
data: {source: plane, rows: 1000}
protocol: {kind: kfold, folds: 10, repeats: 1, shuffle: false}
scaling: {inputs: none, target: none}
network: {hidden: [10], activation: tanh}
training:  # the defaults of MATLAB's toolbox in 2004
  trainer: levenberg-marquardt
  epochs: 100
  patience: 6
  tolerance: 0
  start: nguyen-widrow
  damping: 0.001
  decrease: 0.1
  increase: 10
  precision: double
  curvature_rows: null  # every epoch uses every row
members: 20
validation: 0.2
methods: [single, bagging, boosting, clustering, top-k, random-k]
