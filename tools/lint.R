# Lints all R code, tests and scripts included. The package must be installed.

folders <- c("R", "tests", "conformance", "bench", "tools", "data-raw", "inst", "vignettes")
files <- list.files(folders, "[.](R|Rmd)$", recursive = TRUE, full.names = TRUE)
files <- setdiff(files, "R/extendr-wrappers.R")

# lintr sees one file at a time, so show it the functions that the scripts and tests share.
suppressPackageStartupMessages(library(testthat))
for (helper in grep("/(helper[^/]*|common)[.]R$", files, value = TRUE)) {
  source(helper)
}

lints <- unlist(lapply(files, lintr::lint), recursive = FALSE)
for (lint in lints) {
  print(lint)
}
cat("lintr:", length(files), "files,", length(lints), "lints\n")
quit(status = as.integer(length(lints) > 0))
