#' Draw a fit or histories on the tree
#'
#' Branches take the colour of the state at their lower end in one history, and tips that of their
#' state, if it is known. Pies mark the nodes that are in doubt: for a fit they show the marginal
#' probabilities, and for a set of histories the share of its weight.
#'
#' As with [ape::plot.phylo()], the margins stay set afterwards, so that [ape::nodelabels()] and its
#' kin can add to the figure.
#'
#' @param x A `markov_fit` or a [histories] object.
#' @param history Which history of the set colours the branches. By default, its most probable.
#' @param clade An internal node, or tip names whose common ancestor it is, to draw only that clade.
#' @param doubt A node gets a pie if no state has more than `1 - doubt`; at most the 300 most
#'   doubtful nodes do.
#' @param colors A colour for each state, in order or named. The default suits colour-blind readers.
#' @param tip_labels Whether to write the tip names. By default, if they fit.
#' @param main The heading.
#' @param ... Passed from the method for fits to that for histories.
#' @return `x`, invisibly.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' plot(fit)
#' plot(enumerate_histories(fit, n = 10), history = 2)
#' @export
plot.markov_fit <- function(x, ...) {
  plot(find_best(check_fit(x)), ...)
  invisible(x)
}

#' @rdname plot.markov_fit
#' @export
plot.histories <- function(
  x, history = NULL, clade = NULL, doubt = 0.05, colors = NULL, tip_labels = NA, main = NULL, ...
) {
  check_no_dots(...)
  fit <- check_histories(x)$fit
  history <- check_history(history, x)
  is_best <- !is_over_rates(x) && x$log_probability[history] >= x$best_log_probability - 1e-9
  shares <- if (x$method == "best") marginal_states(fit) else state_frequencies(unclass(x))
  colours <- state_colours(shown_states(fit), colors)
  drawing <- tree_drawing(fit$phy)
  clade <- find_clade(drawing, clade)
  legend <- plan_legend(shown_states(fit), colours)
  graphics::par(mar = c(legend$lines + 1.2, 0.6, 2.6, 0.6))
  nodes <- draw_history(drawing, x[history], colours, clade, tip_labels)
  n_pies <- draw_doubt(drawing, nodes, shares, colours, check_number(doubt, 0, 1))
  pies <- if (x$method == "best") {
    "marginal probabilities"
  } else {
    paste("shares among", counted(length(x), "history", "histories"))
  }
  draw_heading(
    main %||%
      paste(
        if (is_best) "Best history" else paste("History", history), "of", trait_name(fit)
      ),
    paste0(
      "Probability ", format_from_log(x$log_probability[history]),
      if (n_pies > 0) paste0(". Pies: ", pies, " at doubtful nodes")
    )
  )
  draw_scale()
  draw_legend(legend)
  invisible(x)
}

draw_history <- function(drawing, history, colours, clade = NULL, tip_labels = NA) {
  colour <- colours[all_states(history)]
  nodes <- draw_tree(drawing, colour, clade, tip_labels)
  draw_tip_points(drawing, nodes, replace(colour, which(is.na(reported_states(history$fit))), NA))
  nodes
}

draw_doubt <- function(drawing, nodes, shares, colours, doubt, border = "grey20") {
  rows <- nodes[nodes > n_tips(drawing$phy)] - n_tips(drawing$phy)
  top <- shares[cbind(rows, max.col(shares[rows, , drop = FALSE], "first"))]
  rows <- rev(rows[order(top)][seq_len(min(300, sum(top <= 1 - doubt)))])
  at <- rows + n_tips(drawing$phy)
  radius <- max(0.035, min(0.08, 0.6 / sqrt(length(nodes) / 2)))
  draw_pies(
    drawing$x[at], drawing$y[at], shares[rows, , drop = FALSE], colours, radius,
    rep_len(border, nrow(shares))[rows]
  )
  length(rows)
}
