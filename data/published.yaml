# What the two papers print, used only for comparing. Figures are text, to keep their last digit.
# Each entry is: test MSE, number of networks.

# Fu, Hu and Zhao (2005), Table 3.
fu:
  friedman1: {bagging: ["1.172", "20"], boosting: ["1.271", "20"], clustering: ["1.162", "6"]}
  plane: {bagging: ["0.0027", "20"], boosting: ["0.0027", "20"], clustering: ["0.0027", "5.1"]}
  boston: {bagging: ["42.60", "20"], boosting: ["36.16", "20"], clustering: ["32.47", "6.3"]}
  ozone: {bagging: ["21.83", "20"], boosting: ["21.97", "20"], clustering: ["18.81", "4.3"]}

# Navone, Granitto, Verdes and Ceccatto, Table 1 and section 4.3.
# Both readings of the stopping rule are held against the paper's one column.
navone:
  ozone:
    simple: ["19.81", "30"]
    neuralbag: ["19.70", "30"]
    sequential: &ozone ["19.72", "4"]
    sequential-stop: *ozone
  friedman1:
    simple: ["2.39", "30"]
    neuralbag: ["2.26", "30"]
    sequential: &friedman1 ["2.25", "7"]
    sequential-stop: *friedman1

# Navone et al., sections 4.1 and 4.2: the range of sizes over 20 runs, and the share of those runs
# in which the validation and test errors were lowest at the same size, or that it was `more` than.
navone-text:
  ozone: {sizes: [2, 7], coincide: 0.40, more: false}
  friedman1: {sizes: [4, 10], coincide: 0.75, more: true}
