# Saves results of the present format version, for tests/testthat/test-saved.R. Run it once, when a
# new version is introduced: the files of earlier versions must never change.

library(jointasr)

set.seed(1)
outbreak <- example_outbreak()
phy <- ape::keep.tip(outbreak$phy, 1:40)
fit <- fit_markov(phy, outbreak$data[1:40, ], "phenotype", model = "ARD")
histories <- compute_joint_unc(fit, max_samples = 200)
trees <- ccd(system.file("extdata", "outbreak.trees.gz", package = "jointasr"), burnin = 96)
objects <- list(
  fit = fit, histories = histories, packed = as_histories(rep_len(1:2, 39), fit),
  axes = find_axes(histories, k = 3), ccd = trees, rates = sample_rates(fit),
  matrix = as.matrix(histories), tree = summary_tree(trees, "hipstr")
)
path <- paste0("tests/testthat/saved/version-", fit$format_version, ".rds")
stopifnot(!file.exists(path))
saveRDS(objects, path, compress = "xz")
