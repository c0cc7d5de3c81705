expect_case <- function(fit, expected) {
  expect_equal(fit$loglik, expected$loglik, tolerance = 1e-10)
  marginals <- unname(marginal_states(fit)[, expected$states])
  expect_equal(marginals, expected$marginal, tolerance = 1e-9)
  best <- quietly(best_history(fit))
  expect_equal(best$lnliks, expected$best_joint_logprob, tolerance = 1e-10)
  expect_equal(best$probability, expected$best_joint_posterior, tolerance = 1e-9)
  as_keys <- function(states) apply(states, 1, paste, collapse = "\r")
  tied <- enumerate_histories(fit, delta = 0)
  expect_setequal(
    as_keys(matrix(fit$states[as.matrix(tied)], length(tied))), as_keys(expected$tied_best)
  )
  expect_equal(best$n_tied, nrow(expected$tied_best))
  expect_length(enumerate_histories(fit, mass = 0.95), expected$n_in_95_set)
  top <- expected$top$logprob
  expect_equal(
    enumerate_histories(fit, n = length(top))$lnliks[seq_along(top)], top, tolerance = 1e-9
  )
}

for (path in Sys.glob(test_path("cases", "*", "expected.json"))) {
  name <- basename(dirname(path))
  test_that(paste("case", name, "gives the exact answers, from objects and from files"), {
    case <- read_case(name)
    expect_case(case_fit(name), case$expected)
    expect_case(quietly(fit_markov(case$tree, case$table, Q = case$q)), case$expected)
    if (name != "invariant") {
      expect_identical(quietly(fit_markov(case$tree, case$table))$states, case$expected$states)
    }
  })
}

fit_case <- function(name, ...) {
  case <- read_case(name)
  fit_markov(case$phy, case$data, Q = case$q, ...)
}

test_that("clean input is fitted without a word", {
  for (name in c("clean2", "clean3", "missing_na", "polymorphic", "quoted_names", "zero_inner")) {
    expect_silent(fit_case(name))
  }
})

test_that("whatever was assumed about the input is said", {
  expect_warning(fit_case("tips_not_in_table"), "\"b\", \"g\"", class = "jointasr_warning")
  extra <- setdiff(read_case("extra_rows")$data$tip, letters[1:8])
  expect_message(fit_case("extra_rows"), paste0("\"", extra, "\""), class = "jointasr_message")
  expect_message(fit_case("case_mismatch"), "ignoring case")
  expect_message(fit_case("underscore_names"), "Underscores were matched to spaces")
  expect_message(fit_case("unrooted"), "looks unrooted")
  expect_message(best_history(case_fit("tied_best")), "2 histories tie")
  case <- read_case("state_ampersand")
  expect_message(suppressWarnings(fit_markov(case$phy, case$data)), "Trinidad & Tobago")
})

test_that("faulty cases are refused by name", {
  expect_refusal(fit_case("duplicate_tips"), "tree", "\"a\"")
  expect_refusal(fit_case("duplicate_rows"), "data", "\"a\"")
  expect_refusal(fit_case("negative_branch"), "tree", "-0.05 above")
  expect_refusal(fit_case("no_lengths"), "tree", "no branch lengths")
  expect_refusal(fit_case("one_state_per_tip"), "data", "looks continuous")
  measured <- read_case("one_state_per_tip")$data$state
  expect_length(quietly(fit_case("one_state_per_tip", states = measured))$states, 8)
})

test_that("a tibble and a factor give the clean result", {
  skip_if_not_installed("tibble")
  case <- read_case("factor_order")
  expect_case(fit_markov(case$phy, tibble::as_tibble(case$data), Q = case$q), case$expected)
  case$data$state <- factor(case$data$state, c("C", "A", "B", "Z"))
  for (q in list(NULL, case$q)) {
    expect_message(fit <- suppressWarnings(fit_markov(case$phy, case$data, Q = q)), "\"Z\"")
    expect_identical(fit$states, c("C", "A", "B"))
  }
  expect_case(fit, case$expected)
})

test_that("zero lengths stay zero unless tips disagree across them", {
  fit <- case_fit("zero_inner")
  expect_equal(fit$loglik, case_fit("polytomy")$loglik, tolerance = 1e-13)
  joined <- fit$phy$edge[fit$phy$edge.length == 0, , drop = FALSE] - 8L
  drawn <- as.matrix(compute_joint_unc(fit))
  expect_equal(unname(drawn[, joined[, 1]]), unname(drawn[, joined[, 2]]))

  raised <- signif(1e-8 * mean(read_case("zero_conflict")$phy$edge.length), 3)
  expect_message(
    fit <- suppressWarnings(fit_case("zero_conflict")), paste0("\"c\", \"d\".*", raised)
  )
  expect_true(all(is.finite(marginal_states(fit))))
  case <- read_case("zero_conflict")
  q <- read_case("clean3")$q
  fit <- quietly(fit_markov(case$phy, case$data, Q = q, min_branch_length = 0.01))
  case$phy$edge.length[case$phy$edge.length == 0] <- 0.01
  expect_equal(fit$loglik, fit_markov(case$phy, case$data, Q = q)$loglik)
})

test_that("node labels are kept and play no part", {
  case <- read_case("support_labels")
  expect_identical(fit_markov(case$tree, case$table, Q = case$q)$phy, case$phy)
})

test_that("an invariant trait is fitted with no changes", {
  case <- read_case("invariant")
  for (states in list(NULL, c("1", "0"))) {
    expect_message(
      fit <- fit_markov(case$phy, case$data, model = "ARD", states = states), "does not vary"
    )
    best <- best_history(fit)
    expect_true(all(fit$states[as.matrix(best)] == "0"))
    expect_equal(best$probability, 1)
    expect_length(compute_joint_unc(fit), 1)
    expect_output(print(summary(fit)), "probability 1")
  }
})

test_that("tiny branches only rescale the rate", {
  fits <- lapply(c("clean3", "tiny_branches"), function(name) {
    fit_markov(read_case(name)$phy, read_case(name)$data)
  })
  expect_equal(fits[[2]]$loglik, fits[[1]]$loglik)
  expect_equal(coef(fits[[2]]), 1e6 * coef(fits[[1]]), tolerance = 1e-6)
})
