#' Choose among models
#'
#' `compare_models()` ranks fits of the same data by AICc, which takes the number of tips as the
#' sample size. `anova()` tests nested fits by their likelihood ratios; those p-values are only
#' approximate where the simpler model sets a rate to zero or has fewer rate classes.
#'
#' @param ... Fits of the same tree and data, named or not, or one list of them: `markov_fit` or
#'   `corhmm` objects. For `anova()`, `markov_fit` objects.
#' @param fit,object A fit.
#' @return `compare_models()` gives a data frame, best first, with each `model`'s `df`, `loglik`,
#'   `AIC`, `AICc`, the difference `delta` from the best AICc, and the Akaike `weight`. `aicc()`
#'   gives one number.
#' @examples
#' outbreak <- example_outbreak()
#' equal <- fit_markov(outbreak$phy, outbreak$data, "phenotype")
#' different <- fit_markov(outbreak$phy, outbreak$data, "phenotype", model = "ARD")
#' compare_models(equal, different)
#' anova(equal, different)
#' @export
compare_models <- function(...) {
  fits <- comparable_fits(list(...), substitute(list(...)))
  df <- vapply(fits, count_parameters, 0)
  loglik <- vapply(fits, `[[`, 0, "loglik")
  corrected <- vapply(fits, aicc, 0)
  delta <- if (any(is.finite(corrected))) corrected - min(corrected) else corrected
  table <- list(
    model = names(fits), df = df, loglik = loglik, AIC = 2 * df - 2 * loglik, AICc = corrected,
    delta = delta, weight = exp(-delta / 2) / sum(exp(-delta / 2))
  )
  new_table(lapply(table, function(column) unname(column)[order(delta)]))
}

count_parameters <- function(fit) {
  if (inherits(fit, "corhmm")) round(fit$AIC / 2 + fit$loglik) else n_free(fit)
}

corrected_aic <- function(loglik, df, n) {
  if (n > df + 1) 2 * df * n / (n - df - 1) - 2 * loglik else Inf
}

#' @rdname compare_models
#' @export
aicc <- function(fit) {
  if (!inherits(fit, "corhmm")) {
    check_fit(fit)
  }
  corrected_aic(fit$loglik, count_parameters(fit), n_tips(fit$phy))
}

comparable_fits <- function(fits, call) {
  written <- vapply(as.list(call)[-1], function(x) if (is.name(x)) as.character(x) else "", "")
  if (length(fits) == 1 && is.list(fits[[1]]) && !is.object(fits[[1]])) {
    fits <- fits[[1]]
    written <- character(length(fits))
  }
  if (length(fits) == 0) {
    abort("argument", "Give at least one fit.")
  }
  checked <- lapply(fits, check_fit, "...")
  # Which tips look alike does not depend on how their states are named or ordered.
  likeness <- function(fit) {
    c(
      match(fit$evidence$tip_pattern, fit$evidence$tip_pattern), fit$evidence$fixed_node,
      fit$variable_only
    )
  }
  for (fit in checked[-1]) {
    check_same_tree(checked[[1]]$phy, fit$phy, "The fits")
    if (!identical(likeness(checked[[1]]), likeness(fit))) {
      abort("data", "The fits are of different data, so their likelihoods cannot be compared.")
    }
  }
  given <- names(fits) %||% character(length(fits))
  described <- vapply(
    checked,
    function(fit) {
      paste0(fit$model, if (fit$rate_classes > 1) paste0(", ", fit$rate_classes, " classes"))
    },
    ""
  )
  stats::setNames(
    fits, make.unique(ifelse(nzchar(given), given, ifelse(nzchar(written), written, described)))
  )
}

#' @rdname compare_models
#' @importFrom stats anova
#' @export
anova.markov_fit <- function(object, ...) {
  fits <- comparable_fits(list(object, ...), substitute(list(object, ...)))
  if (length(fits) < 2) {
    abort("argument", "Give two fits or more to compare.")
  }
  fits <- fits[order(vapply(fits, count_parameters, 0))]
  df <- vapply(fits, count_parameters, 0)
  loglik <- vapply(fits, `[[`, 0, "loglik")
  ratio <- c(NA, pmax(0, 2 * diff(loglik)))
  extra <- c(NA, diff(df))
  p_value <- ifelse(extra > 0, stats::pchisq(ratio, extra, lower.tail = FALSE), NA)
  table <- data.frame(
    df, loglik, AIC = 2 * df - 2 * loglik, Chisq = ratio, Df = extra, "Pr(>Chisq)" = p_value,
    check.names = FALSE
  )
  structure(
    table, heading = "Likelihood ratio tests, each against the row above\n",
    class = c("anova", "data.frame")
  )
}
