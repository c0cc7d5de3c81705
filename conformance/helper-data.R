# Checks against reference data that are not part of the package: ./run conformance DATA

data_file <- function(...) file.path(Sys.getenv("JOINTASR_DATA"), ...)

klebsiella_fit <- function(trait, rate = NULL) {
  q <- if (!is.null(rate)) matrix(c(-rate, rate, rate, -rate), 2)
  files <- data_file("klebsiella", c("tree.nwk", "traits.csv"))
  suppressMessages(fit_markov(files[1], files[2], trait, root = "fitzjohn", Q = q))
}

klebsiella_expected <- function() utils::read.csv(data_file("klebsiella", "expected.csv"))

# The authors' histories, at the authors' rate.
published_histories <- function(trait) {
  expected <- klebsiella_expected()
  fit <- klebsiella_fit(trait, expected$rate[expected$trait == trait])
  as_histories(readRDS(data_file("klebsiella", "published_histories.rds"))[[trait]], fit)
}

pathogen_fit <- function(name, trait, ...) {
  files <- data_file("pathogens", name, c("tree.nwk", "traits.csv"))
  suppressMessages(fit_markov(files[1], files[2], trait, ...))
}

expect_within <- function(found, expected, tolerance) {
  expect_length(found, length(expected))
  expect_lt(max(abs(found - expected)), tolerance)
}
