outbreak <- example_outbreak()
phenotype <- outbreak$data[c("isolate", "phenotype")]
genotypes <- outbreak$data[-(2:4)]

screen <- function(table, ...) {
  withr::with_seed(1, screen_traits(outbreak$phy, phenotype, table, n_nulls = 2000, ...))
}

test_that("the score is the exact expectation, and causes stand out", {
  found <- screen(genotypes)
  pairs <- summary(synchronous_events(
    best_history(outbreak_fit()), best_history(outbreak_fit("porin"))
  ))
  expect_equal(
    c(found$synchronous_gains[1], found$synchronous_losses[1]), pairs$expected[1:2],
    tolerance = 1e-5
  )
  expect_equal(found$loglik[2], outbreak_fit("plasmid")$loglik)
  expect_equal(screen(genotypes, histories = "best")$score[1], sum(pairs$mean[1:2]))
  expect_lt(found$fdr[1], 0.05)
  expect_gt(min(found$fdr[4:6]), 0.05)
  expect_identical(withr::with_options(list(jointasr.threads = 1), screen(genotypes)), found)
  expect_output(print(found), "6 tested")
  expect_draws(plot(found))
})

test_that("invariant, repeated and bad columns do not stop the rest", {
  odd <- cbind(
    genotypes, none = 0, again = genotypes$porin == 1, ward = outbreak$data$ward,
    copies = genotypes$porin * 2, words = c("no", "yes")[genotypes$plasmid + 1]
  )
  expect_warning(found <- screen(odd), "\"ward\", \"copies\"")
  expect_equal(found$status[7:11], c("invariant", "tested", "not binary", "not binary", "tested"))
  expect_equal(found$same_as[c(8, 11)], c("porin", "plasmid"))
  expect_equal(found$fdr[c(1:6, 8)], screen(genotypes)$fdr[c(1:6, 1)])
})

test_that("a pan-genome table with genes in rows is read", {
  by_gene <- t(as.matrix(genotypes[-1]))
  colnames(by_gene) <- genotypes$isolate
  path <- withr::local_tempfile()
  utils::write.table(
    data.frame(Gene = rownames(by_gene), by_gene), path, sep = "\t", quote = FALSE,
    row.names = FALSE
  )
  for (form in list(by_gene, t(by_gene), path)) {
    expect_equal(screen(form), screen(genotypes))
  }
})

test_that("independent traits are rarely called", {
  null <- simulate(outbreak_fit("marker_2"), 600, seed = 2)$data
  expect_lt(mean(screen(null)$p_value <= 0.05, na.rm = TRUE), 0.08)
})
