describe_rule <- function(rule, states) {
  phrase <- function(allowed) {
    if (length(allowed) <= length(states) / 2) {
      paste("is", paste(allowed, collapse = " or "))
    } else {
      paste("is not", paste(setdiff(states, allowed), collapse = " or "))
    }
  }
  if (length(rule) == 0) {
    "any history"
  } else {
    paste("node", names(rule), vapply(rule, phrase, ""), collapse = ", and ")
  }
}

key_nodes <- function(x) sort(unique(as.integer(unlist(lapply(x$rules, names)))))

#' @rdname find_axes
#' @param object,row.names,optional An `axes` object; the others are not used.
#' @export
summary.axes <- function(object, ...) {
  x <- check_axes(object)
  axes <- seq_along(x$probability)
  representative <- x$representative
  best <- .subset2(representative, "best")
  table <- list(
    axis = axes, probability = x$probability, histories = tabulate(x$cluster, length(axes)),
    nodes_from_best = colSums(t(as.matrix(representative)) != best),
    log_probability = representative$log_probability
  )
  if (is.null(x$histories)) {
    table$histories <- NULL
  }
  if (x$method == "exact") {
    table$rule <- vapply(x$rules, describe_rule, "", x$fit$states)
  }
  new_table(table)
}

#' @rdname find_axes
#' @export
print.axes <- function(x, ...) {
  table <- summary(x)
  if (nrow(table) == 1) {
    say("There is only one story (", x$method, " axes): no split of the histories explains much.")
    say("Two histories differ at ", format_number(x$variation), " nodes on average.")
    if (x$variation > 2) {
      say("That doubt is scattered over the tree: see uncertain_regions().")
    }
    return(invisible(x))
  }
  say(
    nrow(table), " axes (", x$method, ") explain ", format_percent(x$explained),
    " of the variation among histories."
  )
  for (axis in table$axis) {
    say(
      "\nAxis ",
      axis,
      ": probability ",
      format_number(table$probability[axis]),
      if (!is.null(table$histories)) {
        paste0(", ", counted(table$histories[axis], "history", "histories"))
      }
    )
    representative <- if (x$method == "exact") "Its best history" else "Its medoid"
    distance <- table$nodes_from_best[axis]
    lines <- c(
      if (x$method == "exact") paste0("N", substring(table$rule[axis], 2), "."),
      paste(
        representative,
        if (distance == 0) {
          "is the best of all."
        } else {
          paste0("differs from the best of all at ", counted(distance, "node"), ".")
        }
      )
    )
    say(paste(strwrap(lines, indent = 2, exdent = 2), collapse = "\n"))
  }
  if (any(x$cluster == 0)) {
    say("\nNoise: ", counted(sum(x$cluster == 0), "history", "histories"), " in no axis.")
  }
  nodes <- key_nodes(x)
  if (length(nodes) > 0) {
    say(
      "\n",
      paste0("Node ", nodes, ": ", describe_nodes(tree_drawing(x$fit$phy), nodes), collapse = "\n")
    )
  }
  invisible(x)
}

#' @rdname find_axes
#' @export
as.data.frame.axes <- function(x, row.names = NULL, optional = FALSE, ...) {
  states <- t(as.matrix(check_axes(x)$representative))
  nodes <- seq_len(nrow(states))
  shares <- lapply(seq_len(ncol(states)), function(axis) {
    x$marginals[[axis]][cbind(nodes, states[, axis])]
  })
  new_table(list(
    axis = as.vector(col(states)), node = rep(inner_nodes(x$fit$phy), ncol(states)),
    state = x$fit$states[states], probability = unlist(shares)
  ))
}
