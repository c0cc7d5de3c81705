#' Draw alternative histories
#'
#' Draws histories, keeps each distinct one with its count, and gives each its exact probability.
#' `compute_joint_ci()` is the same function under corHMM's name, which it masks on purpose.
#'
#' Unlike corHMM, this keeps histories that tie in likelihood, counts the repeats, includes the root
#' prior in `lnliks`, and never raises short branches. Use [set.seed()] to repeat a result.
#'
#' @param res A `markov_fit` from [fit_markov()], a `rate_sample` from [sample_rates()], or a
#'   `corhmm` object. corHMM need not be installed.
#' @param batch_size,max_samples Draws are made in whole batches until there are at least
#'   `max_samples`. The number of distinct histories is usually smaller.
#' @param remove_outliers Whether to drop the histories below the lower whisker of a boxplot of
#'   `lnliks`. Probable histories are never dropped.
#' @param p_method `"simmap"` draws exactly from the posterior, and is the only one whose weights
#'   estimate probabilities. `"pupko"` is Algorithm I of Boyko et al. (2025), in which the root
#'   takes its best state given the draws below it. `"marginal"` draws each node on its own;
#'   histories that are then impossible are left out.
#' @return A [histories] object, in order of first appearance.
#' @references Boyko, J. D., Gontjes, K. J., Snitkin, E. S. and Smith, S. A. (2025). Uncertainty in
#'   joint ancestral state reconstruction. \doi{10.1101/2025.10.09.681367}
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' set.seed(1)
#' compute_joint_unc(fit, max_samples = 10000)
#' @export
compute_joint_unc <- function(
  res, batch_size = 100, max_samples = 1000, remove_outliers = FALSE, p_method = "simmap"
) {
  batch_size <- check_count(batch_size, upper = 1e9)
  n <- batch_size * ceiling(check_count(max_samples, upper = 1e9) / batch_size)
  check_flag(remove_outliers)
  check_choice(p_method, c("simmap", "pupko", "marginal"))
  histories <- if (!inherits(res, "rate_sample")) {
    draw_histories(check_fit(res), n, p_method)
  } else if (p_method == "simmap") {
    mixture_histories(res, n)
  } else {
    needs_fixed_rates(paste("p_method =", quoted(p_method)))
  }
  if (remove_outliers) {
    whisker <- grDevices::boxplot.stats(
      histories$log_probability, do.conf = FALSE, do.out = FALSE
    )$stats[1]
    histories <- histories[histories$log_probability >= whisker - 1e-9]
  }
  histories
}

#' @rdname compute_joint_unc
#' @export
compute_joint_ci <- compute_joint_unc

draw_histories <- function(fit, n, p_method) {
  made <- call_rust(
    rs_sample, fit = fit, sampler = p_method, n = n, seed = draw_seed(),
    .label = "Drawing histories"
  )
  n_impossible <- n - sum(made$count)
  if (n_impossible == n) {
    abort(
      "impossible", "Every history drawn by ", quoted(p_method),
      " is impossible. Use p_method = \"simmap\"."
    )
  }
  if (n_impossible > 0) {
    inform("Left out ", counted(n_impossible, "impossible draw"), " of ", big(n), ".")
  }
  new_histories(made, fit, p_method, made$count)
}
