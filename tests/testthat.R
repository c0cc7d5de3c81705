library(testthat)
library(jointasr)

test_check("jointasr")
