#' Test whether traits evolve together
#'
#' Compares a model in which each trait's rates depend on the other's state with one in which they
#' do not (Pagel 1994). That test alone takes any change of pace for a correlation, so both models
#' are also fitted with two hidden rate classes (Boyko and Beaulieu 2023).
#'
#' @inheritParams fit_markov
#' @param trait Two or more columns of `data`. By default, all.
#' @param model The model of each trait: `"ER"`, `"SYM"`, `"ARD"` or `"F81"`. In the dependent
#'   models, a trait has its own copy of it for each state of the others.
#' @param ... Passed to [fit_markov()].
#' @param x The result.
#' @return A `correlation_test`: the four `fits`, their `table` from [compare_models()], the Akaike
#'   `weight` of the two dependent models together, and the `p_value` of the likelihood ratio
#'   without and with hidden classes.
#' @references Pagel, M. (1994). Detecting correlated evolution on phylogenies. *Proceedings of the
#'   Royal Society B* 255, 37-45.
#'
#'   Boyko, J. D. and Beaulieu, J. M. (2023). Reducing the biases in false correlations between
#'   discrete characters. *Systematic Biology* 72, 476-488.
#' @examples
#' outbreak <- example_outbreak()
#' test_correlation(outbreak$phy, outbreak$data, c("phenotype", "compensator"))
#' @export
test_correlation <- function(phy, data, trait = NULL, model = "ARD", ...) {
  phy <- check_phylo(phy)
  if (length(trait) == 1) {
    refuse("trait", "two columns or more", trait)
  }
  check_choice(model, named_models)
  fits <- list()
  # Each model starts from the simpler ones within it too, so that it is never the worse.
  add <- function(name, independent, classes, simpler = character()) {
    arguments <- list(
      phy, data, trait, model = model, rate_classes = classes, independent = independent, ...
    )
    # Over combined states, these two would share rates between the traits.
    if (!independent && model %in% c("ER", "F81")) {
      arguments$model <- dependent_index(fits$independent$index, fits$independent$traits)
      arguments[c("ordered", "irreversible")] <- NULL
    }
    fit <- without_fit_warnings(do.call(fit_markov, arguments), quiet = length(fits) > 0)
    for (other in fits[simpler]) {
      if (other$loglik > fit$loglik) {
        fit <- without_fit_warnings(solve_problem(fit, start_from(other, fit), 0), TRUE)
      }
    }
    fits[[name]] <<- fit
  }
  add("independent", TRUE, 1)
  if (ncol(fits$independent$traits) < 2) {
    abort("data", "A test of correlation needs two traits or more in `data`.")
  }
  add("dependent", FALSE, 1, "independent")
  add("hidden independent", TRUE, 2, "independent")
  add("hidden dependent", FALSE, 2, c("dependent", "hidden independent"))
  table <- compare_models(fits)
  p_value <- function(simple, full) stats::anova(fits[[simple]], fits[[full]])[2, "Pr(>Chisq)"]
  fields <- list(
    fits = fits, table = table, weight = sum(table$weight[!grepl("independent", table$model)]),
    p_value = c(plain = p_value(1, 2), hidden = p_value(3, 4))
  )
  new_result(fields, "correlation_test")
}

# The parameters of `fit` that give the same process as `simpler`.
start_from <- function(simpler, fit) {
  q <- kronecker(diag(fit$rate_classes / simpler$rate_classes), simpler$Q)
  cells <- match(seq_len(max(fit$index)), fit$index)
  errors <- simpler$parameters[seq_along(simpler$error_slopes) + max(simpler$index)]
  unname(c(q[cells], errors))
}

#' @rdname test_correlation
#' @export
print.correlation_test <- function(x, ...) {
  say("Correlated evolution of ", listed(names(x$fits[[1]]$traits), quote = FALSE), "\n")
  table <- x$table
  table$weight <- round(table$weight, 3)
  print_rows(table)
  say("\nThe dependent models have ", format_percent(round(x$weight, 3)), " of the weight.")
  say(
    "Likelihood ratio tests: p = ", format_number(x$p_value[1], 2), " without hidden rates, and ",
    format_number(x$p_value[2], 2), " with them."
  )
  invisible(x)
}
