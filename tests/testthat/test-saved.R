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

# `x` with the field at `path` changed by `edit`.
edited <- function(x, path, edit) {
  fields <- unclass(x)
  fields[[path]] <- edit(fields[[path]])
  `class<-`(fields, oldClass(x))
}

test_that("an edit that leaves an object's sizes at odds is refused before anything is allocated", {
  saved <- readRDS(test_path("saved", "version-1.rds"))
  huge <- function(x) replace(x, length(x), 2000000000L)
  refused <- function(object, path, edit, use, part) {
    expect_refusal(use(edited(saved[[object]], path, edit)), "damaged", part)
  }
  refused("fit", c("phy", "Nnode"), huge, simulate, "tree")
  refused("fit", "index", huge, as_corhmm, "list of rates")
  refused("fit", "states", function(x) x[-1], print, "list of states")
  refused("histories", "log_probability", function(x) NULL, print, "list of histories")
  refused("axes", "cluster", function(x) x[-1], print, "list of axes")
  refused("rates", "chain", huge, print, "table of draws")
  refused("ccd", c("sample", "n_trees"), huge, summary_tree, "number of trees")
  refused("tree", "Nnode", huge, plot, "tree")
})

test_that("a damaged store of trees gives a result or a refusal, and never a crash", {
  trees <- readRDS(test_path("saved", "version-1.rds"))$ccd
  uses <- list(
    ccd, function(x) ccd(x, "CCD2"), function(x) summary_tree(x, "greedy"), sample_trees,
    clade_probabilities, function(x) rogue_taxa(x, 1)
  )
  set.seed(1)
  outcomes <- replicate(40, {
    field <- sample(c("order", "clade"), 1)
    broken <- edited(trees, c("sample", "chunks"), function(chunks) {
      values <- chunks[[1]][[field]]
      chunks[[1]][[field]][sample(length(values), 3)] <- sample(-1:max(values), 3)
      chunks
    })
    outcome <- function(use) {
      tryCatch(
        is.list(use(broken)), jointasr_error_damaged = function(error) FALSE,
        jointasr_error_tree = function(error) FALSE
      )
    }
    vapply(uses, outcome, NA)
  })
  expect_setequal(outcomes, c(TRUE, FALSE))
})
