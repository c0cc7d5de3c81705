# The four panels of the figure of axes.

draw_four_panels <- function(scene) {
  n <- length(scene$shown)
  graphics::layout(
    rbind(rep(1:3, each = n), rep(3 + seq_len(n), each = 3)), widths = rep(1, 3 * n),
    heights = c(1.15, 1)
  )
  graphics::par(cex = min(0.85, graphics::par("din")[1] / 12))
  draw_best_panel(scene, "A  ")
  draw_map_panel(scene, "B  ")
  draw_likelihood_panel(scene, "C  ")
  draw_clade_panels(scene, "D  ")
}

draw_best_panel <- function(scene, tag = "") {
  graphics::par(mar = c(1.6 + scene$foot, 0.6, 2.6, 0.6))
  drawing <- scene$drawing
  draw_history(drawing, scene$best, scene$colours, tip_labels = FALSE)
  rows <- drawing$first_row[scene$clade] + c(-0.5, drawing$n_tips[scene$clade] - 0.5)
  span <- range(drawing$x[clade_nodes(drawing, scene$clade)]) + c(-1, 1) * graphics::xinch(0.04)
  graphics::rect(
    span[1], rows[1], span[2], rows[2], col = "#00000012", border = "grey20", lwd = 0.8, xpd = NA
  )
  draw_heading(
    paste0(tag, "Best history"),
    paste0(
      "Probability ", format_from_log(scene$best$log_probability), ". Box: the clade of node ",
      scene$clade
    )
  )
  draw_scale()
}

draw_map_panel <- function(scene, tag = "") {
  graphics::par(mar = c(3.6 + scene$foot, 3.6, 2.6, 0.6))
  axes <- scene$axes
  nodes <- inner_nodes(axes$fit$phy)[utils::head(
    order(-scene$variation), max(1, min(120, sum(scene$variation > 0.02)))
  )]
  nodes <- union(key_nodes(axes), nodes)
  nodes <- nodes[order(scene$drawing$first_row[nodes], scene$drawing$level[nodes])]
  # Small axes keep room for their labels.
  height <- pmax(lengths(scene$members) / max(1, sum(lengths(scene$members))), 0.06)
  top <- 1 - (cumsum(height) - height) / sum(height)
  bottom <- top - height / sum(height) + 0.008
  graphics::plot.new()
  graphics::plot.window(c(0, length(nodes)), c(0, 1), xaxs = "i", yaxs = "i")
  for (axis in scene$shown[lengths(scene$members) > 0]) {
    rows <- scene$members[[axis]]
    rows <- rows[unique(round(seq(1, length(rows), length.out = ceiling(400 * height[axis]))))]
    states <- as.matrix(axes$histories[rows], nodes = nodes)
    graphics::rasterImage(
      matrix(scene$colours[states], nrow(states)), 0, bottom[axis], length(nodes), top[axis],
      interpolate = FALSE
    )
  }
  left <- -graphics::xinch(0.1)
  graphics::rect(
    left, bottom, 0.2 * left, top, col = scene$axis_colours[scene$shown], border = NA, xpd = NA
  )
  graphics::text(
    left, (top + bottom) / 2, paste("Axis", scene$shown), pos = 2, offset = 0.2, cex = 0.8, xpd = NA
  )
  marked <- sort(match(key_nodes(axes), nodes))
  if (length(marked) > 0) {
    graphics::axis(
      1, marked - 0.5, nodes[marked], las = 2, cex.axis = 0.7, lwd = 0, lwd.ticks = 1, gap.axis = 0
    )
  }
  graphics::mtext("Nodes, in the tree's order", 1, line = 2.5, cex = 0.8 * graphics::par("cex"))
  draw_heading(
    paste0(tag, "Histories by axis"),
    paste("A row for each, at the", counted(length(nodes), "most variable node"))
  )
}

draw_likelihood_panel <- function(scene, tag = "") {
  graphics::par(mar = c(3.6, 3.2, 2.6, 0.8))
  histories <- scene$axes$histories
  lnliks <- histories$log_probability
  limits <- range(lnliks[is.finite(lnliks)], histories$best_log_probability) + c(-1, 1)
  n <- length(scene$shown)
  graphics::plot.new()
  graphics::plot.window(limits, c(0, n))
  for (axis in scene$shown) {
    rows <- scene$members[[axis]]
    rows <- rows[is.finite(lnliks[rows]) & histories$weight[rows] > 0]
    if (length(rows) == 0) {
      next
    }
    weights <- histories$weight[rows] / sum(histories$weight[rows])
    curve <- stats::density(
      lnliks[rows], bw = diff(limits) / 50, weights = weights, from = limits[1], to = limits[2]
    )
    graphics::polygon(
      c(limits[1], curve$x, limits[2]), n - axis + c(0, 0.88 * curve$y / max(curve$y), 0),
      col = scene$axis_colours[axis], border = NA
    )
  }
  graphics::abline(v = histories$best_log_probability, lty = 2)
  graphics::axis(1, cex.axis = 0.8)
  graphics::axis(
    2, n - scene$shown + 0.3, paste("Axis", scene$shown), las = 1, lwd = 0, cex.axis = 0.8,
    line = -0.4
  )
  graphics::mtext("log P(history | data)", 1, line = 1.9, cex = 0.8 * graphics::par("cex"))
  draw_heading(paste0(tag, "Likelihoods by axis"), "Dashed: the best history")
}

draw_clade_panels <- function(scene, tag = "") {
  graphics::par(mar = c(1.3, 0.6, 2.8, 0.6))
  drawing <- scene$drawing
  best <- all_states(scene$best)
  for (axis in scene$shown) {
    history <- scene$axes$representative[axis]
    states <- all_states(history)
    nodes <- draw_history(
      drawing, history, scene$colours, scene$clade, if (length(scene$shown) > 4) FALSE else NA
    )
    differing <- which(states != best & seq_along(states) > n_tips(drawing$phy))
    ringed <- intersect(differing, nodes)
    graphics::points(
      drawing$x[ringed], drawing$y[ringed], pch = 21, bg = scene$colours[states[ringed]],
      cex = 1.15, lwd = 1.2, xpd = NA
    )
    limits <- graphics::par("usr")
    graphics::rect(
      limits[1], limits[4] + graphics::yinch(0.015), limits[2], limits[4] + graphics::yinch(0.045),
      col = scene$axis_colours[axis], border = NA, xpd = NA
    )
    note <- paste0(
      "Differs at ",
      length(ringed),
      " here",
      if (length(differing) > length(ringed)) {
        paste0(", ", length(differing) - length(ringed), " elsewhere")
      }
    )
    draw_heading(
      paste0(
        if (axis == 1) tag, "Axis ", axis, " (",
        format_percent(signif(scene$axes$probability[axis], 2)), ")"
      ),
      if (length(differing) == 0) "The best history" else note
    )
    if (axis == 1) {
      key <- paste0(
        "Clade of node ", scene$clade, ". Circles: nodes that differ from the best history"
      )
      graphics::mtext(key, 1, line = 0.2, adj = 0, col = "grey30", cex = 0.8 * graphics::par("cex"))
    }
  }
}
