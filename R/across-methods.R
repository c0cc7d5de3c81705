check_across <- function(x) {
  check_result(x, "tree_reconstruction", "reconstruct_across_trees()", "x")
}

#' @rdname reconstruct_across_trees
#' @export
as.data.frame.tree_reconstruction <- function(x, row.names = NULL, optional = FALSE, ...) {
  check_across(x)$nodes
}

#' @rdname reconstruct_across_trees
#' @export
summary.tree_reconstruction <- function(object, ...) {
  shares <- check_across(object)$tree_share
  figures <- vapply(
    split(object$events, object$events$event)[names(shares)],
    function(own) {
      weighted_summary(own$n, own$probability, 0.95)[c("mean", "median", "lower", "upper")]
    },
    numeric(4)
  )
  new_table(c(
    list(event = names(shares)), matrix_table(t(figures)), list(tree_share = unname(shares))
  ))
}

#' @rdname reconstruct_across_trees
#' @export
print.tree_reconstruction <- function(x, ...) {
  nodes <- as.data.frame(x)
  say(
    trait_name(x$fit), " over ", counted(nrow(x$trees), "tree"), " (effectively ",
    format_number(x$effective_trees), "): ", x$fit$model, ", with ",
    if (x$rates == "shared") "shared rates." else "rates for each tree."
  )
  root <- unlist(nodes[1, paste0("ancestor_", x$view$labels)])
  say(
    "At the root: ", listed(paste(x$view$labels, sprintf("%.3f", root))[order(-root)], 4, FALSE),
    "."
  )
  doubt <- c(sum(nodes$doubt_tree), sum(nodes$doubt_states))
  if (sum(doubt) > 1e-9) {
    shares <- format_percent(round(doubt / sum(doubt), 2))
    say(
      "Of the doubt about ancestors, ", shares[1], " comes from the tree and ", shares[2],
      " from the states."
    )
  }
  say()
  print_rows(summary(x))
  if (nrow(x$ancestors) > 0) {
    say()
    print_rows(x$ancestors[c(
      "ancestor", "support", utils::head(paste0("ancestor_", x$view$labels), 6)
    )])
  }
  invisible(x)
}

#' @rdname reconstruct_across_trees
#' @export
plot.tree_reconstruction <- function(x, colors = NULL, tip_labels = NA, doubt = 0.05, ...) {
  labels <- check_across(x)$view$labels
  colours <- state_colours(labels, colors)
  events <- split(x$events, x$events$event)
  legend <- plan_legend(labels, colours, graphics::par("din")[1])
  former <- graphics::par(c("mfrow", "cex", "oma", "mar", "mgp"))
  on.exit(graphics::par(former))
  graphics::layout(cbind(1, 1 + seq_along(events)), widths = c(2.3, 1))
  graphics::par(
    cex = 0.9, oma = c(legend$lines, 0, 0, 0), mar = c(1.6, 0.6, 2.6, 0.6), mgp = c(2.5, 0.6, 0)
  )
  shares <- as.matrix(x$nodes[paste0("p_", labels)])
  unseen <- x$nodes$support == 0
  shares[unseen, ] <- as.matrix(x$nodes[paste0("ancestor_", labels)])[unseen, ]
  tips <- colours[reported_states(x$fit, x$view)]
  drawing <- tree_drawing(x$fit$phy)
  nodes <- draw_tree(
    drawing, c(replace(tips, is.na(tips), "grey85"), colours[max.col(shares, "first")]),
    tip_labels = tip_labels
  )
  draw_tip_points(drawing, nodes, tips)
  draw_doubt(
    drawing, nodes, shares, colours, check_number(doubt, 0, 1),
    ifelse(x$nodes$support >= 0.5, "black", NA)
  )
  draw_heading(
    paste(trait_name(x$fit), "over", counted(nrow(x$trees), "tree")),
    "Pies: states of doubtful clades, given the clade. Ringed: in half the trees or more"
  )
  draw_scale()
  graphics::par(mar = c(4.2, 4.4, 2.6, 0.8), mgp = c(3, 0.6, 0))
  for (own in events) {
    draw_counts(own$n, own$probability, paste("Number of", own$event[1]))
    draw_heading(
      paste("All", own$event[1]),
      paste(format_percent(round(x$tree_share[[own$event[1]]], 2)), "of variance from the tree")
    )
  }
  draw_legend(legend, "ndc")
  invisible(x)
}
