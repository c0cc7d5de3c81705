outbreak <- example_outbreak()
data <- outbreak$data[c("isolate", "phenotype")]

test_that("corHMM's arguments give the same model as ours", {
  ours <- outbreak_fit(model = "ARD", root = "stationary")
  theirs <- fit_corhmm(outbreak$phy, data, 1, return.devfun = TRUE)
  expect_equal(theirs$loglik, ours$loglik)
  expect_equal(unname(theirs$states), unname(marginal_states(ours)), tolerance = 1e-5)
  expect_equal(theirs$devfun(), -ours$loglik)
  expect_equal(AIC(theirs), AIC(ours))
  expect_equal(exp(coef(theirs)), unname(coef(ours)), tolerance = 1e-5)
  expect_output(print(theirs), "AICc")
  expect_equal(compute_joint_unc(as_corhmm(ours, "joint"))$best_lnlik, best_history(ours)$lnliks)
})

test_that("no argument that changes the answer is ignored", {
  fit <- function(...) quietly(fit_corhmm(outbreak$phy, data, 1, model = "ER", ...))
  expect_equal(fit(upper.bound = 0.1)$solution[1, 2], 0.1)
  expect_equal(fit(lower.bound = 5)$solution[1, 2], 5)
  expect_equal(fit(upper.bound = 1e50, ip = 3)$loglik, fit()$loglik)
  expect_equal(
    fit(p = 0.01, lewis.asc.bias = TRUE)$loglik,
    outbreak_fit(Q = matrix(c(-1, 1, 1, -1) / 100, 2), variable_only = TRUE)$loglik
  )
  fogged <- fit(tip.fog = c(1, 1))
  expect_equal(fogged$loglik, outbreak_fit(tip_error = "estimate")$loglik)
  expect_equal(fogged$AIC, 4 - 2 * fogged$loglik)
  expect_equal(fit(tip.fog = c(1, 1), p = c(0.1, 0.5))$loglik, fit(tip.fog = 0.1, p = 0.5)$loglik)
  expect_refusal(fit(p = 1:2), "argument", "`p`")
  expect_refusal(fit_corhmm(outbreak$phy, data), "argument", "rate.cat")
})

test_that("rate classes come fastest first, and cells are sorted and split", {
  hidden <- quietly(fit_corhmm(
    outbreak$phy, outbreak$data[c("isolate", "plasmid")], 2, model = "ER"
  ))
  expect_gte(hidden$solution[2, 1], hidden$solution[4, 3])
  expect_equal(check_fit(hidden)$loglik, hidden$loglik)
  case <- read_case("polymorphic")
  expect_equal(
    rownames(fit_corhmm(case$phy, case$data, 1, model = "ER", p = 1)$solution), c("A", "C", "B")
  )
})

test_that("maps are phytools' own, and average to the exact expectations", {
  skip_if_not_installed("phytools")
  fit <- outbreak_fit("ward")
  set.seed(1)
  maps <- stochastic_maps(fit, 400)
  exact <- expected_changes(fit)
  described <- phytools::describe.simmap(maps)
  expect_equal(mean(described$count[, "N"]), sum(exact$changes), tolerance = 0.02)
  expect_equal(colMeans(described$times)[fit$states], exact$time, tolerance = 0.02)
  expect_equal(described$ace[1:119, fit$states], marginal_states(fit), tolerance = 0.03)
  by_state <- t(vapply(
    maps[[1]]$maps, function(path) vapply(fit$states, function(s) sum(path[names(path) == s]), 0),
    numeric(4)
  ))
  expect_equal(unname(maps[[1]]$mapped.edge), unname(by_state))
  expect_draws(plot(maps[[1]], stats::setNames(1:4, fit$states)))
})

test_that("maps follow a given history, axis or view", {
  fit <- outbreak_fit()
  starts <- function(map) {
    vapply(map$maps, function(path) names(path)[1], "")[match(121:239, map$edge[, 1])]
  }
  second <- enumerate_histories(fit, n = 2)[2]
  expect_equal(starts(stochastic_maps(fit, 1, second)[[1]]), fit$states[as.matrix(second)])
  rule <- find_axes(fit, k = 2)$rules[[2]]
  for (map in unclass(stochastic_maps(fit, 5, rule))) {
    expect_equal(starts(map)[as.integer(names(rule)) - 120], rule[[1]])
  }

  both <- view_states(
    outbreak_fit(c("phenotype", "porin"), model = "ARD", independent = TRUE), "porin"
  )
  expect_equal(
    expected_changes(both), expected_changes(outbreak_fit("porin", model = "ARD")), tolerance = 1e-4
  )
  paths <- stochastic_maps(both)[[1]]$maps
  expect_equal(lengths(paths), vapply(paths, function(path) length(rle(names(path))$values), 0))
})

test_that("corHMM's objects hold their edges in ape's pruningwise order", {
  set.seed(1)
  for (n in c(3, 8, 30, 200)) {
    phy <- ape::di2multi(ape::rtree(n), 0.2)
    states <- stats::setNames(rep_len(0:1, n), phy$tip.label)
    fit <- suppressMessages(suppressWarnings(fit_markov(phy, states)))
    fields <- c("edge", "edge.length")
    expect_equal(
      unclass(as_corhmm(fit)$phy)[fields], unclass(ape::reorder.phylo(phy, "pruningwise"))[fields]
    )
  }
})

test_that("tip fog is not simulated as if it were tip error", {
  outbreak <- example_outbreak()
  foggy <- fit_corhmm(outbreak$phy, outbreak$data[c(1, 4)], 1, tip.fog = c(0.01, 0.2))
  expect_refusal(simulate(best_history(foggy)$fit), "model", "tip fog")
})
