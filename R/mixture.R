# Histories over a sample of rates.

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
  drawn <- mixture_histories(x, check_count(n_draws, upper = 1e8))
  new_levels(call_rust(
    rs_levels_of_draws, log_probability = own, drawn = rep(drawn$log_probability, drawn$count)
  ))
}
