published <- published_histories("blbli")
statistics <- utils::read.csv(data_file("klebsiella", "published_statistics.csv.gz"))
traits <- utils::read.csv(data_file("klebsiella", "traits.csv"))
hosts <- stats::setNames(traits$host, traits$isolate)
columns <- setdiff(names(statistics), "axis")

test_that("all 9,400 published histories have phyloAMR's counts", {
  counts <- count_events(published, hosts, rules = "phyloAMR")
  expect_equal(as.list(counts)[columns], as.list(statistics)[columns], tolerance = 0)
  expect_equal(
    sum(rowSums(count_events(published, hosts)[columns] != statistics[columns]) > 0), 1571
  )
})

test_that("the best history gives the paper's row", {
  best <- count_events(published$fit, hosts)
  row <- c(
    singletons = 31, clusters = 6, cluster_isolates = 26, gains = 37, losses = 2,
    continuations_present = 44
  )
  expect_equal(unlist(best[names(row)]), row)
})

test_that("expected gains and losses are exact", {
  expected <- klebsiella_expected()
  for (row in split(expected, expected$trait)) {
    fit <- klebsiella_fit(row$trait, row$rate)
    edges <- edge_probabilities(fit)
    expect_within(
      rowsum(edges$probability, edges$from), c(row$expected_gains, row$expected_losses), 1e-6
    )
    expect_within(summary(event_distribution(fit, "1", "0"))[["mean"]], row$expected_losses, 1e-6)
  }
})

test_that("synchronous gains with AA552 are the published ones", {
  found <- summary(synchronous_events(
    published, published_histories("AA552"), by = statistics$axis
  ))
  gains <- found[found$statistic == "gains", ]
  expect_within(gains$expected[1], 3.002306, 1e-6)
  expect_equal(
    unlist(gains[gains$group == "Axis 1", c("median", "min", "max")], use.names = FALSE), c(3, 0, 7)
  )
  expect_equal(
    unlist(gains[gains$group == "Axis 3", c("median", "min", "max")], use.names = FALSE), c(1, 0, 4)
  )
})

test_that("the study script writes its table and figures", {
  folder <- withr::local_tempdir()
  script <- system.file("scripts", "case-study.R", package = "jointasr")
  expect_equal(
    system2(
      file.path(R.home("bin"), "Rscript"), c(script, data_file("klebsiella"), folder), FALSE, FALSE
    ),
    0
  )
  expect_setequal(
    list.files(folder), c("table1.csv", "synchronous.csv", "figure3.png", "figure4.png")
  )
  table <- utils::read.csv(file.path(folder, "table1.csv"))
  expect_equal(table$median[table$group == "Best history"], c(31, 6, 26, 37, 2, 44))
})

test_that("phyloAMR's own functions agree on our objects", {
  skip_if_not_installed("phyloAMR")
  ours <- as_phyloamr(published, history = 2)
  counts <- count_events(published[2], hosts, rules = "phyloAMR")
  tips <- phyloAMR::asr_cluster_detection(
    traits, published$fit$phy, "isolate", "host", ours$parent_child_df
  )
  theirs <- cbind(
    phyloAMR::asr_transition_analysis(ours$parent_child_df), phyloAMR::asr_cluster_analysis(tips)
  )
  shared <- intersect(names(theirs), names(counts))
  expect_gt(length(shared), 24)
  expect_equal(as.list(counts)[shared], as.list(theirs)[shared])
  expect_equal(phyloAMR::characterize_asr_model(ours$corHMM_output), ours$corHMM_model_statistics)
  genotype <- published_histories("AA552")[1]
  together <- phyloAMR::synchronous_transitions(
    as_phyloamr(genotype)$parent_child_df, ours$parent_child_df
  )
  expect_equal(
    summary(synchronous_events(published[2], genotype))$mean[1], together$synchronous_gains_num
  )
  after <- phyloAMR::downstream_transitions(
    as_phyloamr(genotype)$parent_child_df, ours$parent_child_df, published$fit$phy
  )
  expect_equal(
    summary(downstream_events(published[2], genotype))$mean[1:2], c(after$gains_num, after$loss_num)
  )
})
