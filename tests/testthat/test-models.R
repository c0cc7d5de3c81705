outbreak <- example_outbreak()
phy <- ape::read.tree(text = "((a:0.3,b:0.5):0.4,((c:0.2,d:0.6):0.3,e:0.4,f:0.9):0.2);")
data <- data.frame(tip = letters[1:6], x = c(0, 0, 1, 1, NA, 0), y = c(0, 1, 1, 1, 0, NA))
indicator <- function(x) outer(x, 0:1, function(a, b) as.numeric(is.na(a) | a == b))

# A model's own index, at rates that all differ.
at_rates <- function(trait, ..., table = data) {
  shape <- quietly(fit_markov(phy, table, trait, ..., n_starts = 1, max_steps = 1))
  q <- rate_matrix(shape$index, seq_len(max(shape$index)) / 7, shape$states)
  rest <- list(...)
  do.call(
    fit_markov,
    c(
      list(phy, table, trait, Q = q),
      rest[!names(rest) %in% c("model", "independent", "ordered", "irreversible")]
    )
  )
}

expect_brute_force <- function(fit, tips, keep = function(states) TRUE, correction = 0) {
  naive <- naive_histories(phy, tips, unname(fit$Q))
  lnlik <- naive$lnlik + log(as.numeric(keep(naive$states)))
  probability <- exp(lnlik) / sum(exp(lnlik))
  expect_equal(fit$loglik, log(sum(exp(lnlik))) - correction)
  expect_equal(unname(marginal_states(fit)[4, ]), as.vector(rowsum(probability, naive$states[, 4])))
  expect_equal(enumerate_histories(fit, n = 5)$probability[1:5], sort(probability, TRUE)[1:5])
}

test_that("hidden rates match brute force", {
  fit <- at_rates("x", model = "ARD", rate_classes = 2)
  expect_equal(fit$states, c("R1 0", "R1 1", "R2 0", "R2 1"))
  expect_equal(fit$index, matrix(c(0, 1, 5, 0, 2, 0, 0, 5, 6, 0, 0, 3, 0, 6, 4, 0), 4))
  expect_brute_force(fit, indicator(data$x)[, c(1, 2, 1, 2)])
})

test_that("several traits match brute force", {
  tips <- indicator(data$x)[, c(1, 2, 1, 2)] * indicator(data$y)[, c(1, 1, 2, 2)]
  expect_brute_force(at_rates(c("x", "y"), model = "ARD"), tips)
  seen <- at_rates(c("x", "y"), model = "ARD", combinations = "seen")
  expect_equal(seen$states, c("0|0", "0|1", "1|1"))
  expect_brute_force(seen, tips[, -2])
  apart <- outbreak_fit(c("phenotype", "porin"), model = "ARD", independent = TRUE)
  porin <- outbreak_fit("porin", model = "ARD")
  expect_equal(apart$loglik, outbreak_fit(model = "ARD")$loglik + porin$loglik)
  expect_equal(
    marginal_states(view_states(apart, "porin")), marginal_states(porin), tolerance = 1e-4
  )
  expect_equal(
    transition_table(view_states(apart, "porin")), transition_table(porin), tolerance = 1e-4
  )
})

test_that("fixed nodes, tip error and the correction for variable characters match brute force", {
  tips <- indicator(data$x)
  expect_brute_force(
    at_rates("x", model = "ARD", fixed_nodes = c("9" = 1)), tips, function(states) states[, 3] == 2
  )
  expect_brute_force(
    at_rates("x", model = "ARD", tip_error = 0.1), tips %*% matrix(c(0.9, 0.1, 0.1, 0.9), 2)
  )
  fit <- at_rates("x", model = "ARD", variable_only = TRUE)
  constant <- vapply(
    0:1, function(state) naive_histories(phy, indicator(0 * data$x + state), unname(fit$Q))$loglik,
    0
  )
  expect_brute_force(fit, tips, correction = log(1 - sum(exp(constant))))
  expect_true(all(apply(simulate(fit, 50, seed = 1)$tip_states, 1, stats::sd) > 0))
})

test_that("ordered and irreversible models allow what they say", {
  steps <- data.frame(tip = letters[1:6], x = c(1, 2, 3, 3, 1, 2))
  expect_equal(which(at_rates("x", ordered = TRUE, table = steps)$Q > 0), c(2, 4, 6, 8))
  fit <- at_rates("x", model = "ARD", ordered = TRUE, irreversible = TRUE, table = steps)
  expect_equal(which(fit$Q > 0), c(4, 8))
  expect_equal(fit$loglik, naive_histories(phy, diag(3)[steps$x, ], unname(fit$Q))$loglik)
})

test_that("tip error is recovered", {
  set.seed(1)
  tree <- ape::rtree(3000)
  q <- matrix(c(-1, 1, 1, -1) * 0.03, 2, dimnames = list(0:1, 0:1))
  truth <- simulate(fit_markov(
    tree, stats::setNames(rep(0, 3000), tree$tip.label), Q = q, tip_error = 0.08
  ))
  fit <- fit_markov(tree, truth$data, tip_error = "estimate")
  limits <- confint(fit, level = 0.999)
  expect_true(all(limits[, 1] < c(0.03, 0.08) & c(0.03, 0.08) < limits[, 2]))
  expect_equal(check_fit(as_corhmm(fit))$loglik, fit$loglik)
})

test_that("a hidden-rate fit works with everything, and its views are labelled", {
  fit <- quietly(outbreak_fit(rate_classes = 2, tip_error = 0.01))
  set.seed(1)
  drawn <- compute_joint_unc(fit, max_samples = 3000)
  view <- view_states(drawn)
  expect_equal(as.matrix(view), (as.matrix(drawn) - 1) %% 2 + 1)
  expect_equal(view$states, c("susceptible", "resistant"))
  expect_output(print(view_states(quietly(best_history(fit)))), "This is a view")
  expect_equal(
    claim_probability(fit, c("130" = "resistant")), marginal_states(view_states(fit))["130", 2]
  )
  counts <- count_events(drawn)
  expect_equal(
    sum(counts$gains * counts$weight), summary(event_distribution(fit))[["mean"]], tolerance = 0.03
  )
  expect_draws(plot(view))
  expect_draws(plot(find_axes(view, k = 2)))
  expect_draws(plot_rates(fit))
})

test_that("models are compared by their likelihoods", {
  equal <- outbreak_fit()
  different <- outbreak_fit(model = "ARD")
  table <- compare_models(equal, ARD = different)
  expect_setequal(table$model, c("equal", "ARD"))
  expect_equal(table$weight[1] / table$weight[2], exp(abs(aicc(equal) - aicc(different)) / 2))
  expect_equal(aicc(different), AIC(different) + 12 / 117)
  expect_equal(
    anova(different, equal)[2, "Pr(>Chisq)"],
    stats::pchisq(2 * (different$loglik - equal$loglik), 1, lower.tail = FALSE)
  )
  expect_refusal(compare_models(equal, outbreak_fit("porin")), "data", "different data")
})

test_that("intervals lie where the profile has fallen", {
  fit <- outbreak_fit()
  at <- function(rate) outbreak_fit(Q = matrix(c(-1, 1, 1, -1) * rate, 2))$loglik
  expect_equal(
    vapply(confint(fit), at, 0), rep(fit$loglik - stats::qchisq(0.95, 1) / 2, 2), tolerance = 1e-6
  )
  fit <- outbreak_fit(model = "ARD")
  deviance <- function(rates) -outbreak_fit(Q = rate_matrix(fit$index, rates, fit$states))$loglik
  expect_equal(vcov(fit), solve(stats::optimHess(coef(fit), deviance)), tolerance = 1e-3)
  profile <- stats::optimize(function(other) deviance(c(confint(fit, 1)[2], other)), c(0.01, 5))
  expect_equal(profile$objective + fit$loglik, stats::qchisq(0.95, 1) / 2, tolerance = 1e-3)
  ward <- outbreak_fit("ward", model = "ARD")
  expect_equal(confint(ward, which(ward$status == "at lower bound")[1])[1], 0)
})

test_that("the test of correlation tells a cause from a marker", {
  cause <- test_correlation(outbreak$phy, outbreak$data, c("phenotype", "compensator"))
  expect_gt(cause$weight, 0.9)
  loglik <- vapply(cause$fits, `[[`, 0, "loglik")
  expect_true(all(loglik[c(2, 3, 4, 4)] > loglik[c(1, 1, 2, 3)] - 1e-6))
  expect_output(print(cause), "hidden independent")
  expect_lt(test_correlation(outbreak$phy, outbreak$data, c("phenotype", "marker_2"))$weight, 0.5)
})

test_that("under every model, the dependent fit has the independent one within it", {
  outbreak <- example_outbreak()
  test <- function(...) {
    test_correlation(outbreak$phy, outbreak$data, c("phenotype", "compensator"), ..., n_starts = 1)
  }
  n_rates <- function(x) unname(vapply(x$fits, function(fit) length(coef(fit)), 0))
  symmetric <- test("SYM")
  equal <- test("ER")
  expect_equal(n_rates(equal), c(2, 4, 6, 10))
  # For a binary trait ER is SYM, and F81 is ARD.
  expect_equal(equal$p_value[["plain"]], symmetric$p_value[["plain"]], tolerance = 1e-4)
  expect_equal(test("F81")$p_value[["plain"]], test("ARD")$p_value[["plain"]], tolerance = 1e-4)

  outbreak$data$three <- as.integer(factor(outbreak$data$phenotype)) + outbreak$data$porin
  ordered <- test_correlation(
    outbreak$phy, outbreak$data, c("three", "marker_2"), "ER", ordered = TRUE, n_starts = 1
  )
  expect_equal(n_rates(ordered)[1:2], c(2, 2 + 3))
  expect_equal(ordered$fits$dependent$index > 0, ordered$fits$independent$index > 0)
})
