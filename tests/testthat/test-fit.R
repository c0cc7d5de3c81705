outbreak <- example_outbreak()

# With 12 rates, one is not always identified.
fit_wards <- function(model, root) {
  suppressWarnings(outbreak_fit("ward", model = model, root = root), "jointasr_warning")
}

test_that("each model reaches the optimum that a general optimiser finds", {
  for (model in c("ER", "SYM", "ARD", "F81")) {
    for (root in list("flat", "stationary", "fitzjohn", c(0.4, 0.3, 0.2, 0.1))) {
      fit <- fit_wards(model, root)
      at <- function(rates) {
        outbreak_fit("ward", root = root, Q = rate_matrix(fit$index, rates, fit$states))$loglik
      }
      expect_equal(at(coef(fit)), fit$loglik)
      polished <- stats::nlminb(
        coef(fit) + 1e-3, function(x) -at(x), lower = 1e-9, control = list(iter.max = 2)
      )
      expect_lt(-polished$objective, fit$loglik + 1e-7)
      expect_equal(AIC(fit), 2 * c(ER = 1, SYM = 6, ARD = 12, F81 = 4)[[model]] - 2 * fit$loglik)
    }
  }
})

test_that("the root priors are what they say", {
  stationary <- fit_wards("ARD", "stationary")
  expect_equal(as.vector(stationary$root_prior %*% stationary$Q), rep(0, 4))
  fitzjohn <- outbreak_fit("ward", root = "maddfitz")
  expect_equal(fitzjohn$root_prior, marginal_states(outbreak_fit("ward", Q = fitzjohn$Q))[1, ])
  named <- outbreak_fit(root = c(resistant = 1, susceptible = 3))
  expect_equal(named$root_prior, c(susceptible = 0.75, resistant = 0.25))
})

test_that("units and the order of edges change nothing", {
  fit <- outbreak_fit("ward", model = "ARD")
  for (unit in c(1e-12, 1e9)) {
    phy <- ape::reorder.phylo(outbreak$phy, "postorder")
    phy$edge.length <- phy$edge.length * unit
    scaled <- fit_markov(phy, outbreak$data, "ward", model = "ARD")
    expect_equal(scaled$Q * unit, fit$Q, tolerance = 1e-5)
    expect_equal(marginal_states(scaled), marginal_states(fit), tolerance = 1e-5)
  }
})

test_that("an index matrix is matched to the states by name", {
  states <- c("resistant", "susceptible")
  fit <- outbreak_fit(model = matrix(c(NA, 7, 0, NA), 2, dimnames = list(states, states)))
  expect_named(coef(fit), "susceptible -> resistant")
  expect_equal(fit$Q["resistant", "susceptible"], 0)
  expect_equal(fit$loglik, outbreak_fit(model = "ARD", irreversible = TRUE)$loglik)
})

test_that("all forms of data give one answer", {
  data <- outbreak$data[rev(seq_len(nrow(outbreak$data))), ]
  expected <- outbreak_fit("porin")$loglik
  by_row <- data.frame(porin = data$porin, host = data$host, row.names = data$isolate)
  likelihoods <- cbind(no = 1 - data$porin, yes = data$porin)
  rownames(likelihoods) <- data$isolate
  for (form in list(
    stats::setNames(data$porin == 1, data$isolate), by_row[1], likelihoods,
    as.matrix(data[c("isolate", "porin")])
  )) {
    expect_equal(fit_markov(outbreak$phy, form)$loglik, expected)
  }
  expect_equal(fit_markov(outbreak$phy, by_row, "porin")$loglik, expected)
  expect_equal(fit_markov(outbreak$phy, data.table::as.data.table(data), "porin")$loglik, expected)
})

test_that("states are in natural order", {
  expect_identical(natural_sort(c("b10", "b2", "a", "C")), c("C", "a", "b2", "b10"))
  expect_identical(natural_sort(c("10", "-1", "2")), c("-1", "2", "10"))
  expect_identical(as_text(c(1e5, 0.1, NA)), c("100000", "0.1", NA))
})

test_that("1,024 states work and more are refused", {
  set.seed(1)
  phy <- ape::rtree(3000)
  states <- stats::setNames(
    sort(rep_len(1:1024, 3000)), phy$tip.label[phy$edge[phy$edge[, 2] <= 3000, 2]]
  )
  fit <- fit_markov(phy, states)
  expect_equal(unname(rowSums(marginal_states(fit))), rep(1, phy$Nnode))
  states[1] <- 1025L
  expect_refusal(fit_markov(phy, states), "limit", "1,025 states")
})

test_that("the fit says when it cannot be trusted", {
  phy <- ape::compute.brlen(ape::stree(32, "balanced"), 1)
  alternating <- stats::setNames(rep(0:1, 16), phy$tip.label)
  expect_warning(fit_markov(phy, alternating), "not identified")
  expect_warning(fit_markov(phy, alternating, model = "ARD"), "2 rates are not identified")
  expect_warning(fit <- outbreak_fit("ward", model = "ARD", max_steps = 1), "did not converge")
  expect_false(fit$converged)
})

test_that("simulated data recover the rate, and leave the user's seed alone", {
  set.seed(1)
  phy <- ape::rtree(5000)
  q <- matrix(c(-0.1, 0.3, 0.1, -0.3), 2, dimnames = list(c("a", "b"), c("a", "b")))
  fit <- fit_markov(phy, stats::setNames(rep("a", 5000), phy$tip.label), Q = q)
  before <- .Random.seed
  truth <- simulate(fit, 2, seed = 2)
  expect_identical(.Random.seed, before)
  expect_identical(truth, simulate(fit, 2, seed = 2))
  refit <- fit_markov(phy, truth$data, "sim_2", model = "ARD")
  expect_equal(refit$Q, q, tolerance = 0.15)
  expect_gt(mean(as.matrix(best_history(refit)) == truth$histories[2, ]), 0.85)
})
