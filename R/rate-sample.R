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

check_rate_sample <- function(x) check_result(x, "rate_sample", "sample_rates()", "x")

needs_fixed_rates <- function(what) {
  abort(
    "model", what,
    " needs one fixed Q, and this is over a sample of rates. Use its `$fit`, or histories drawn ",
    "from that."
  )
}

# Whether histories were drawn or scored over a sample of rates.
is_over_rates <- function(x) !is.null(.subset2(x, "n_rate_draws"))

# The fields that Rust's Members reads.
mixture_input <- function(x) {
  fit <- check_rate_sample(x)$fit
  list(
    fit = fit, model = model_input(fit), reported = fit$evidence$support, parameters = t(x$draws),
    root_priors = x$root_priors
  )
}

# Draws `n` histories, or scores the rows of `states`.
mixture_histories <- function(x, n, states = NULL) {
  made <- call_rust_with(
    rs_mixture_histories, mixture_input(x), n = n, states = states,
    seed = if (is.null(states)) draw_seed() else 0, .label = "Going through the rates"
  )
  weight <- if (is.null(states)) made$count else rep(1, n)
  new_histories(
    made, x$fit, if (is.null(states)) "simmap" else "matrix", weight, n_rate_draws = nrow(x$draws)
  )
}

#' @rdname credible_level
#' @export
credible_level.rate_sample <- function(x, histories, n_draws = 1e4, ...) {
  check_no_dots(...)
  own <- as_histories(histories, x)$log_probability
  drawn <- mixture_histories(x, check_count(n_draws))
  better <- vapply(own, function(log) sum(drawn$count[drawn$log_probability > log + 1e-9]), 0)
  smoothed <- (better + 0.5) / (n_draws + 1)
  new_levels(list(
    level = better / n_draws, standard_error = sqrt(smoothed * (1 - smoothed) / n_draws)
  ))
}

# Split R-hat and the effective sample size of the ranks (Vehtari et al. 2021).
mixing <- function(values, chain) {
  half <- sum(chain == 1) %/% 2
  scores <- stats::qnorm((rank(values) - 0.375) / (length(values) + 0.25))
  halves <- matrix(matrix(scores, ncol = max(chain))[seq_len(2 * half), ], half)
  centred <- rbind(halves - rep(colMeans(halves), each = half), 0 * halves)
  covariance <- rowMeans(Re(stats::mvfft(Mod(stats::mvfft(centred))^2, inverse = TRUE)))[seq_len(
    half
  )] /
    (2 * half * (half - 1))
  total <- covariance[1] * (half - 1) / half + stats::var(colMeans(halves))
  correlation <- 1 - (covariance[1] - covariance) / total
  pairs <- colSums(matrix(correlation[seq_len(half %/% 2 * 2)], 2))
  time <- 2 * sum(cummin(pairs)[cummin(pairs) > 0]) - 1
  c(
    r_hat = sqrt(total / covariance[1]), ess = length(halves) / max(time, 1 / log10(length(halves)))
  )
}

#' @rdname sample_rates
#' @export
summary.rate_sample <- function(object, ...) {
  draws <- check_rate_sample(object)$draws[, object$fit$status != "fixed", drop = FALSE]
  figures <- apply(draws, 2, function(values) {
    quantiles <- stats::quantile(values, c(0.5, 0.025, 0.975), names = FALSE)
    c(
      mean = mean(values), median = quantiles[1], lower = quantiles[2], upper = quantiles[3],
      mixing(values, object$chain)
    )
  })
  new_table(c(list(parameter = colnames(draws)), matrix_table(t(figures))))
}

#' @rdname sample_rates
#' @export
print.rate_sample <- function(x, ...) {
  table <- summary(x)
  say(
    big(nrow(x$draws)), " draws of the rates of ", trait_name(x$fit), " (", x$fit$model, "), in ",
    counted(max(x$chain), "chain"), "."
  )
  say(
    "Prior: log-normal with median ", format_number(x$prior[[1]]), " and log_sd ", x$prior[[2]],
    ".\n"
  )
  print_rows(table, 20)
  invisible(x)
}

#' @rdname sample_rates
#' @export
as.data.frame.rate_sample <- function(x, row.names = NULL, optional = FALSE, ...) {
  new_table(c(check_rate_sample(x)[c("chain", "loglik")], matrix_table(x$draws)))
}

#' @rdname sample_rates
#' @export
plot.rate_sample <- function(x, ...) {
  table <- utils::head(summary(x), 12)
  former <- graphics::par(
    mfrow = grDevices::n2mfrow(nrow(table)), mar = c(2, 4, 2.6, 0.8), mgp = c(2.6, 0.6, 0)
  )
  on.exit(graphics::par(former))
  for (i in seq_len(nrow(table))) {
    draws <- matrix(x$draws[, table$parameter[i]], ncol = max(x$chain))
    graphics::matplot(
      draws, type = "l", lty = 1, log = "y", col = paste0(axis_palette, "AA"), xlab = "", ylab = "",
      las = 1, bty = "l"
    )
    draw_heading(
      table$parameter[i],
      sprintf("A line for each chain. R-hat %.3f, ESS %.0f", table$r_hat[i], table$ess[i])
    )
  }
  invisible(x)
}
