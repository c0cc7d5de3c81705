#' The whole job in one call
#'
#' Fits the model, draws histories from the posterior, and finds their axes.
#'
#' @inheritParams fit_markov
#' @param ... Passed to [fit_markov()], such as `trait` and `model`; for `plot()`, to [plot.axes()].
#' @param n_draws The number of histories to draw.
#' @param k,method Passed to [find_axes()].
#' @param x,object The result.
#' @param row.names,optional Not used.
#' @return A `reconstruction`: a list of `fit`, `histories` and `axes`. `as.data.frame()` gives the
#'   fit's table of nodes.
#' @examples
#' files <- system.file("extdata", c("outbreak.nwk", "outbreak.csv"), package = "jointasr")
#' set.seed(1)
#' result <- reconstruct_histories(files[1], files[2], trait = "phenotype")
#' summary(result)
#' plot(result)
#' @export
reconstruct_histories <- function(phy, data, ..., n_draws = 1000, k = NULL, method = "exact") {
  check_count(n_draws)
  check_choice(method, c("exact", "tsne", "consensus"))
  fit <- fit_markov(phy, data, ...)
  histories <- compute_joint_unc(fit, batch_size = 1, max_samples = n_draws)
  new_result(
    list(fit = fit, histories = histories, axes = find_axes(histories, k, method)), "reconstruction"
  )
}

#' @rdname reconstruct_histories
#' @export
summary.reconstruction <- function(object, ...) {
  result <- summary(object$histories)
  result$axes <- object$axes
  class(result) <- "summary_reconstruction"
  result
}

#' @export
print.summary_reconstruction <- function(x, ...) {
  print(x$fit)
  say()
  print.summary_histories(x)
  say()
  print(x$axes)
  invisible(x)
}

#' @rdname reconstruct_histories
#' @export
print.reconstruction <- function(x, ...) {
  print(summary(x))
  invisible(x)
}

#' @rdname reconstruct_histories
#' @export
plot.reconstruction <- function(x, ...) {
  plot(x$axes, ...)
  invisible(x)
}

#' @rdname reconstruct_histories
#' @export
as.data.frame.reconstruction <- function(x, row.names = NULL, optional = FALSE, ...) {
  as.data.frame(x$fit)
}
