#' View a fit or histories by observed state, or by one trait
#'
#' With rate classes or several traits, the model's states are finer than those of interest. A view
#' shows the same fit or histories with coarser states: in tables, figures, marginals, events and
#' maps.
#'
#' The histories themselves do not change, and keep their own probabilities. So two rows of a view
#' can look alike, and a view of the best history need not be the most probable history of what is
#' shown; it is labelled as a view. For the probability of what is shown, use [claim_probability()].
#' Axes, regions and distances always use the model's own states.
#'
#' @param x A `markov_fit`, a `corhmm` object or a [histories] object.
#' @param trait One of the fit's traits. By default, the observed state of all of them.
#' @return `x`, with the view attached.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, c("phenotype", "porin"), model = "SYM")
#' view_states(best_history(fit), "phenotype")
#' head(marginal_states(view_states(fit, "porin")))
#' @export
view_states <- function(x, trait = NULL) {
  fit <- fit_of(x)
  fit$view <- trait_view(fit, trait)
  if (inherits(x, "histories")) with_fit(x, fit) else fit
}

fit_of <- function(x) if (inherits(x, "histories")) check_histories(x)$fit else check_fit(x, "x")

with_fit <- function(histories, fit) {
  structure(replace(unclass(histories), "fit", list(fit)), class = "histories")
}

# A view has `labels`, the label `of_state` for each of the model's states, and a `name`.
trait_view <- function(fit, trait = NULL) {
  values <- if (is.null(trait)) {
    fit$observed_states
  } else {
    fit$traits[[check_choice(trait, names(fit$traits))]]
  }
  labels <- unique(values)
  list(
    labels = labels, of_state = rep_len(match(values, labels), length(fit$states)),
    name = trait %||% "observed state"
  )
}

without_view <- function(x) {
  if (inherits(x, "histories")) {
    return(if (is.null(x$fit$view)) x else with_fit(x, without_view(x$fit)))
  }
  x$view <- NULL
  x
}

shown_view <- function(fit) {
  fit$view %||% list(labels = fit$states, of_state = seq_along(fit$states))
}

shown_states <- function(fit) shown_view(fit)$labels

trait_name <- function(fit) {
  paste0(
    listed(names(fit$traits), quote = FALSE),
    if (!is.null(fit$view)) paste0(" (a view by ", fit$view$name, ")")
  )
}

# Events are always between observed states, or coarser ones.
observed_view <- function(fit) fit$view %||% trait_view(fit)

# State indices, as the fit's view shows them.
in_view <- function(states, fit) {
  if (!is.null(fit$view)) {
    states[] <- fit$view$of_state[states]
  }
  states
}

# Columns of probabilities, summed as the fit's view shows them.
columns_in_view <- function(probabilities, fit) {
  of_state <- shown_view(fit)$of_state
  if (identical(of_state, seq_len(ncol(probabilities)))) {
    return(probabilities)
  }
  sums <- matrix(0, nrow(probabilities), max(of_state))
  for (state in seq_along(of_state)) {
    sums[, of_state[state]] <- sums[, of_state[state]] + probabilities[, state]
  }
  sums
}

find_states <- function(states, labels, name, may_be_empty = FALSE) {
  found <- if (is.atomic(states)) match(as_text(states), labels) else NA
  if (anyNA(found) || (length(found) == 0 && !may_be_empty)) {
    refuse(name, paste("among the states", listed(labels, 10)), states)
  }
  found
}

# The state of each tip as the view shows it, or NA where it is unknown or ambiguous.
reported_states <- function(fit, view = observed_view(fit)) {
  allowed <- rowsum(fit$evidence$support, view$of_state) > 0
  only <- as.integer(rownames(allowed))[max.col(t(allowed), "first")]
  replace(only, colSums(allowed) != 1, NA)[fit$evidence$tip_pattern]
}
