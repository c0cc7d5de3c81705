#' Sample the rates from their posterior
#'
#' A fit's probabilities take its rates as known. This draws rates from their posterior, by
#' Hamiltonian Monte Carlo, so that histories can carry that doubt too.
#'
#' [compute_joint_unc()], [as_histories()], [marginal_states()] and [credible_level()] take the
#' result in the place of a fit, and average over its draws. Events and synchronous events work on
#' those histories. Whatever needs one fixed Q, such as the best history, `lnliks` or exact axes,
#' stops and says so.
#'
#' @section The prior:
#' Each free rate is log-normal, independently. By default the median is one change from the root to
#' an average tip, divided by the number of states that a state can change to; and `log_sd = 2` puts
#' 95% of the prior within a factor of 50 of that. So the prior follows the tree's units. An
#' estimated tip error is uniform from 0 to 0.5.
#'
#' @inheritParams marginal_states
#' @param n The number of draws, over all chains.
#' @param median,log_sd The prior.
#' @param n_chains,n_warm_up The number of chains, and of the draws that each first spends on
#'   tuning.
#' @param x,object A `rate_sample`.
#' @param row.names,optional,... Not used.
#' @return A `rate_sample`, with the `fit`, the `prior` and the `draws`. `as.data.frame()` gives the
#'   draws with their `chain` and `loglik`. `summary()` gives each parameter's `mean`, `median` and
#'   95% interval, with the split `r_hat` and the effective sample size `ess`, both of the ranks. A
#'   warning says if `r_hat` is over 1.05 or `ess` under 100. Rate classes can trade places, which
#'   raises `r_hat` and does no harm to observed states.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, "phenotype", model = "ARD")
#' set.seed(1)
#' rates <- sample_rates(fit)
#' rates
#' summary(count_events(compute_joint_unc(rates)))
#' @order 1
#' @export
sample_rates <- function(fit, n = 1000, median = NULL, log_sd = 2, n_chains = 4, n_warm_up = 200) {
  fit <- check_fit(fit)
  if (n_free(fit) == 0) {
    abort("model", "This fit has no free rate: its Q was given, or its trait does not vary.")
  }
  n_chains <- check_count(n_chains, upper = 1000)
  n_draws <- ceiling(check_count(n, 8 * n_chains) / n_chains)
  prior <- c(
    median = check_number(median %||% usual_rate(fit), 1e-300, 1e300, "median"),
    log_sd = check_number(log_sd, 1e-3, 10)
  )
  drawn <- call_rust(
    rs_sample_rates, fit = without_tip_error(fit), model = model_input(fit),
    search = search_input(fit), median = prior[[1]], log_sd = log_sd, n_chains = n_chains,
    n_warm_up = check_count(n_warm_up, 20), n_draws = n_draws, seed = draw_seed(),
    .label = "Sampling rates"
  )
  fields <- list(
    fit = fit,
    prior = prior,
    draws = matrix(
      drawn$parameters, n_chains * n_draws, byrow = TRUE,
      dimnames = list(NULL, names(fit$parameters))
    ),
    chain = rep(seq_len(n_chains), each = n_draws),
    loglik = drawn$loglik,
    root_priors = drawn$root_priors,
    acceptance = drawn$acceptance
  )
  result <- new_result(fields, "rate_sample")
  table <- summary(result)
  poor <- !(table$r_hat <= 1.05 & table$ess >= 100) %in% TRUE
  if (any(poor)) {
    warn(
      "The chains have not mixed well for ", listed(table$parameter[poor]),
      ". Raise `n` and `n_warm_up`, and see summary()."
    )
  }
  result
}

usual_rate <- function(fit) {
  depth <- mean(tree_drawing(fit$phy)$x[seq_len(n_tips(fit$phy))])
  nrow(fit$index) / max(1, sum(fit$index > 0)) / depth
}

check_rate_sample <- function(x) {
  check_result(x, "rate_sample", "sample_rates()", "x")
  check_agree(
    "table of draws", nrow(x$draws), length(x$chain), length(x$loglik),
    as.double(sum(x$chain == 1)) * max(x$chain)
  )
  check_agree("table of draws", ncol(x$draws), length(check_fit(x$fit)$parameters))
  x
}
