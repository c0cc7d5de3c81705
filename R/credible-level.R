#' The credible level of histories or trees
#'
#' The probability of everything that is more probable than the given history or tree. It lies in
#' the 95% credible set if its level is below 0.95. The best has level 0, and ties share a level.
#'
#' @param x A `markov_fit` from [fit_markov()], a `corhmm` object or a `rate_sample`; or a `ccd`.
#' @param histories A [histories] object on the same tree, or anything that [as_histories()] takes.
#' @param n_exact The level is exact for the best `n_exact`: at most 1e8 histories or 1e7 trees.
#' @param n_draws For the others it is estimated from this many draws.
#' @param ... Passed to methods.
#' @return A number for each, with the attribute `standard_error`, which is 0 where it is exact.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' credible_level(fit, enumerate_histories(fit, n = 5))
#' @export
credible_level <- function(x, ...) UseMethod("credible_level")

#' @export
credible_level.default <- function(x, ...) {
  refuse("x", "the result of fit_markov(), sample_rates() or ccd()", x)
}

#' @rdname credible_level
#' @export
credible_level.markov_fit <- function(x, histories, n_exact = 1e5, n_draws = 1e4, ...) {
  check_no_dots(...)
  fit <- check_fit(x)
  if (
    !inherits(histories, "histories") || !identical(histories$fit, fit) || is_over_rates(histories)
  ) {
    histories <- as_histories(histories, fit)
  }
  new_levels(call_rust(
    rs_credible_level, fit = fit, log_probability = histories$log_probability,
    n_exact = check_count(n_exact, upper = 1e8), n_draws = check_count(n_draws), seed = draw_seed(),
    .label = "Ranking histories"
  ))
}

#' @export
credible_level.corhmm <- credible_level.markov_fit

new_levels <- function(levels) structure(levels$level, standard_error = levels$standard_error)
