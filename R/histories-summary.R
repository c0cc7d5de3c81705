#' @rdname histories
#' @export
print.histories <- function(x, ...) {
  print_history_set(check_histories(x))
  if (!is_over_rates(x)) {
    say(
      "The best history has probability ", format_from_log(x$best_log_probability),
      if (x$n_tied > 1) paste0(" (", big(x$n_tied), " tie for best)"), "."
    )
  }
  if (length(x) > 1) {
    top <- utils::head(order(-x$log_probability), 5)
    rows <- list(
      history = top, probability = format_from_log(x$log_probability[top])
    )
    if (!is_over_rates(x)) {
      rows$lnlik <- x$lnliks[top]
    }
    if (!anyNA(x$count)) {
      rows$count <- x$count[top]
    }
    say("\nThe most probable in the set:")
    print_rows(new_table(rows))
  }
  invisible(x)
}

print_history_set <- function(x) {
  origin <- switch(
    x$method,
    best = "the best",
    enumeration = "listed best first",
    matrix = "from a matrix",
    paste0("from ", counted(sum(x$count), "draw"), " (", x$method, ")")
  )
  say(
    counted(length(x), "history", "histories"), " of ", trait_name(x$fit), " over ",
    counted(x$fit$phy$Nnode, "internal node"), ", ", origin, "."
  )
  if (is_over_rates(x)) {
    say("Probabilities are means over ", big(x$n_rate_draws), " draws of the rates.")
  }
  if (!is.null(x$fit$view)) {
    say("This is a view: probabilities, and what is best, are those of the model's full states.")
  }
  if (x$method != "best") {
    say("The set holds a probability of ", format_from_log(log_mass(unclass(x))), ".")
  }
}

#' @rdname histories
#' @export
summary.histories <- function(object, ...) {
  result <- if (!is_over_rates(check_histories(object))) summary(object$fit)
  result[c("histories", "n_histories", "mass")] <- list(object, length(object), object$mass)
  class(result) <- "summary_histories"
  result
}

#' @export
print.summary_histories <- function(x, ...) {
  print_history_set(x$histories)
  if (!is_over_rates(x$histories)) {
    print_certainty(x)
  }
  invisible(x)
}
