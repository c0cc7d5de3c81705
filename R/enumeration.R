#' List the most probable histories
#'
#' Gives every history that qualifies, best first, with all ties. This is Algorithm II of Boyko et
#' al. (2025) without its filter on marginal probabilities, which loses histories.
#'
#' @inheritParams marginal_states
#' @param delta List all histories within this many log units of the best.
#' @param n Or list the best `n`, and any that tie with the last.
#' @param mass Or list the fewest that together have this probability, and any that tie with the
#'   last.
#' @param max_histories Stop with an error, quickly, if the list would be longer than this.
#' @return A [histories] object. Its `mass` is the probability that it covers.
#' @inherit compute_joint_unc references
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' enumerate_histories(fit, delta = 2)
#' length(enumerate_histories(fit, mass = 0.25))
#' @export
enumerate_histories <- function(fit, delta = 2, n = NULL, mass = NULL, max_histories = 1e6) {
  fit <- check_fit(fit)
  if ((!missing(delta) && !is.null(delta)) + (!is.null(n)) + (!is.null(mass)) > 1) {
    abort("argument", "Give only one of `delta`, `n` and `mass`.")
  }
  made <- call_rust(
    rs_enumerate,
    fit = fit,
    limit = check_count(max_histories),
    n = if (!is.null(n)) check_count(n),
    mass = if (!is.null(mass)) check_number(mass, 0, 1),
    delta = if (is.null(n) && is.null(mass)) check_number(delta, 0),
    .label = "Listing histories",
    .advice = paste(
      "Ask for a smaller `delta`, `n` or `mass`, raise `max_histories`,",
      "or draw a sample with compute_joint_unc()."
    )
  )
  new_histories(made, fit, "enumeration", relative_probability(made))
}
