#' Intervals for rates
#'
#' `confint()` profiles the likelihood: it holds one parameter, fits the others again, and finds
#' where the log-likelihood has fallen by half the chi-squared quantile. A limit is 0 or `Inf` where
#' it never falls that far. `vcov()` comes from the curvature at the peak, and means little for a
#' parameter whose `status` is not `"estimated"`: those are `NA`.
#'
#' @param object A `markov_fit`, from [fit_markov()].
#' @param parm The parameters, by name or number. By default, all that were fitted.
#' @param level The confidence level.
#' @param ... Not used.
#' @return A matrix with a row for each parameter.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, "phenotype", model = "ARD")
#' confint(fit)
#' sqrt(diag(vcov(fit)))
#' @importFrom stats confint
#' @export
confint.markov_fit <- function(object, parm = NULL, level = 0.95, ...) {
  fit <- check_fit(object)
  free <- which(fit$status != "fixed")
  chosen <- if (is.null(parm)) {
    free
  } else if (is.numeric(parm)) {
    parm
  } else {
    match(parm, names(fit$parameters))
  }
  if (!all(chosen %in% free)) {
    refuse("parm", paste("among the fitted parameters", listed(names(free))), parm)
  }
  drop <- stats::qchisq(check_number(level, 0, 1 - 1e-12), 1) / 2
  limits <- vapply(
    chosen, function(i) c(profile_limit(fit, i, drop, -1), profile_limit(fit, i, drop, 1)),
    numeric(2)
  )
  percents <- paste(format_number(50 * (1 + c(-level, level)), 4), "%")
  matrix(limits, ncol = 2, byrow = TRUE, dimnames = list(names(fit$parameters)[chosen], percents))
}

# Steps away from the estimate in ever larger factors until the profile is below its limit, then
# bisects.
profile_limit <- function(fit, parameter, drop, direction) {
  is_rate <- parameter <= max(fit$index)
  lengths <- fit$phy$edge.length
  range <- if (is_rate) {
    c(1e-4 / sum(lengths), 1e3 / mean(lengths))
  } else {
    c(1e-7, fit$upper[parameter])
  }
  nearest <- unname(fit$parameters)
  excess <- function(log_value) {
    held <- fit
    held$lower[parameter] <- held$upper[parameter] <- exp(log_value)
    found <- tryCatch(
      optimise_problem(held, search_input(held, unique(list(nearest, unname(fit$parameters))), 1)),
      jointasr_error_impossible = function(error) list(loglik = fit$loglik - 1e6)
    )
    if (found$loglik > fit$loglik - drop) {
      nearest <<- found$parameters
    }
    found$loglik - fit$loglik + drop
  }
  inside <- log(max(fit$parameters[[parameter]], range[1]))
  inside_excess <- drop
  end <- log(range[(direction + 3) / 2])
  step <- 0.5
  while (direction * (end - inside) > 0) {
    outside <- inside + direction * min(step, abs(end - inside))
    outside_excess <- excess(outside)
    if (outside_excess < 0) {
      ends <- c(inside_excess, outside_excess)[order(c(inside, outside))]
      return(exp(
        stats::uniroot(
          excess, sort(c(inside, outside)), f.lower = ends[1], f.upper = ends[2], tol = 1e-5
        )$root
      ))
    }
    inside <- outside
    inside_excess <- outside_excess
    step <- 2 * step
  }
  if (direction < 0) {
    0
  } else if (is_rate) {
    Inf
  } else {
    range[2]
  }
}

#' @rdname confint.markov_fit
#' @importFrom stats vcov
#' @export
vcov.markov_fit <- function(object, ...) {
  status <- check_fit(object)$status[object$status != "fixed"]
  if (length(object$covariance) != length(status)^2) {
    abort(
      "limit",
      "The covariance needs a fit that converged, with at most 128 free parameters. Use confint()."
    )
  }
  covariance <- matrix(
    object$covariance, length(status), dimnames = list(names(status), names(status))
  )
  covariance[status != "estimated", ] <- covariance[, status != "estimated"] <- NA
  covariance
}
