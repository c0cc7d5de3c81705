#' Draw a summary tree
#'
#' Bars are the intervals of the heights, and points the supports: the darker, the higher.
#'
#' @param x The result of [summary_tree()].
#' @inheritParams plot.markov_fit
#' @param min_support Only nodes with this much support get a bar; at most the 5,000 with the most
#'   tips do.
#' @param ... Must be empty.
#' @return `x`, invisibly.
#' @examples
#' plot(summary_tree(ccd(system.file("extdata", "outbreak.trees.gz", package = "jointasr"))))
#' @export
plot.summary_tree <- function(
  x, clade = NULL, min_support = 0.5, tip_labels = NA, main = "Summary tree", ...
) {
  check_no_dots(...)
  table <- as.data.frame(x)
  drawing <- summary_drawing(x)
  clade <- find_clade(drawing, clade) %||% (n_tips(x) + 1L)
  inner <- clade_nodes(drawing, clade)
  inner <- inner[inner > n_tips(x)]
  barred <- inner[
    table$support[inner] >= check_number(min_support, 0, 1) & !is.na(table$height_lower[inner])
  ]
  barred <- barred[sort(utils::head(order(-drawing$n_tips[barred]), 5000))]
  shades <- c("white", "grey70", "black")
  legend <- plan_legend(
    c(
      "Support under 0.5", "0.5 to 0.95", "0.95 or more",
      if (length(barred) > 0) paste(format_percent(x$level), "interval")
    ),
    c(shades, if (length(barred) > 0) "#56B4E9")
  )
  graphics::par(mar = c(legend$lines + 2.8, 0.8, 2, 0.6), mgp = c(1.6, 0.5, 0))
  draw_tree(
    drawing, "grey25", clade, tip_labels, left = min(drawing$x[clade], -table$height_upper[barred])
  )
  row <- graphics::par("pin")[2] / drawing$n_tips[clade]
  half <- graphics::yinch(max(0.008, min(0.04, 0.3 * row)))
  y <- drawing$y
  graphics::rect(
    -table$height_upper[barred], y[barred] - half, -table$height_lower[barred], y[barred] + half,
    col = "#56B4E980", border = NA
  )
  if (length(inner) <= 2000) {
    shade <- shades[findInterval(table$support[inner], c(0.5, 0.95)) + 1]
    graphics::points(
      drawing$x[inner], y[inner], pch = 21, bg = shade, cex = max(0.35, min(0.9, 12 * row)),
      lwd = 0.5
    )
  }
  if (!anyNA(table$height)) {
    ticks <- graphics::axTicks(1)
    graphics::axis(
      1, ticks[ticks <= 0], format(-ticks[ticks <= 0], trim = TRUE), cex.axis = 0.8, line = 0.25
    )
    graphics::mtext("Height", 1, line = 1.8, cex = 0.8 * graphics::par("cex"))
  } else if (!is.null(x$edge.length)) {
    draw_scale()
  }
  draw_heading(main)
  draw_legend(legend)
  invisible(x)
}

# Nodes lie at minus their heights where they have them, so that branches may run backwards.
summary_drawing <- function(tree) {
  phy <- unclass(tree)[c("edge", "Nnode", "tip.label")]
  phy$edge.length <- pmax(tree$edge.length %||% rep(1, nrow(phy$edge)), 0)
  drawing <- tree_drawing(phy)
  if (!anyNA(tree$nodes$height)) {
    drawing$x <- -tree$nodes$height
  }
  drawing
}
