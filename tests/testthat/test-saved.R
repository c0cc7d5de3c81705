test_that("objects of format version 1 open and work", {
  saved <- readRDS(test_path("saved", "version-1.rds"))
  expect_identical(as.matrix(saved$histories), saved$matrix)
  expect_equal(as_histories(saved$matrix, saved$fit)$lnliks, saved$histories$lnliks)
  expect_equal(as.vector(as.matrix(saved$packed)), rep_len(1:2, 39))
  expect_equal(sum(count_events(saved$histories)$weight), 1)
  expect_lt(confint(saved$fit, 1)[1], coef(saved$fit)[[1]])
  expect_equal(
    vapply(saved$axes$rules, claim_probability, 0, fit = saved$fit), saved$axes$probability
  )
  expect_draws(plot(saved$axes))
  expect_equal(sum(compute_joint_unc(saved$rates, 10, 10)$count), 10)
  expect_equal(ccd(saved$ccd)$entropy, saved$ccd$entropy)
  expect_equal(summary_tree(saved$ccd, saved$tree)$nodes, saved$tree$nodes)
})

test_that("edited axes give an error", {
  axes <- readRDS(test_path("saved", "version-1.rds"))$axes
  axes$cluster <- axes$cluster[-1]
  expect_refusal(print(axes), "damaged", "list of axes")
})
