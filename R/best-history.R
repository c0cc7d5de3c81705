#' The most probable history
#'
#' The joint reconstruction of Pupko et al. (2000), with its exact probability. Ties go to the first
#' state, from the root down, and a message reports them.
#'
#' @inheritParams marginal_states
#' @return A [histories] object of length one.
#' @references Pupko, T., Pe'er, I., Shamir, R. and Graur, D. (2000). A fast algorithm for joint
#'   reconstruction of ancestral amino acid sequences. *Molecular Biology and Evolution* 17,
#'   890-896.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' best <- best_history(fit)
#' best$probability
#' table(best$states[as.matrix(best)])
#' @export
best_history <- function(fit) {
  best <- find_best(check_fit(fit))
  if (best$n_tied > 1) {
    inform(
      big(best$n_tied), " histories tie for best, and this is one of them. ",
      "enumerate_histories(fit, delta = 0) lists them."
    )
  }
  best
}

find_best <- function(fit) {
  new_histories(call_rust(rs_best, fit = fit), fit, "best", 1)
}
