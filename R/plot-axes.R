#' Draw reconstruction axes
#'
#' By default, the four panels of Figure 3 in Boyko et al. (2025).
#'
#' @param x An `axes` object, from [find_axes()]. If it was made from a fit alone, 1,000 histories
#'   are drawn for the panels that need them.
#' @param which One panel, or `"all"` for the first four:
#'   * `"tree"`: the best history, with the most variable clade shaded;
#'   * `"map"`: histories by the 120 most variable nodes, grouped by axis;
#'   * `"clades"`: each axis's representative on that clade, with its differences from the best
#'     marked;
#'   * `"likelihood"`: the log-likelihoods of each axis's histories;
#'   * `"pies"`: [plot_alternative_jnts()];
#'   * `"embedding"`, `"knee"`: the t-SNE picture, and the distances from which `eps` was chosen.
#' @param clade The clade to show: an internal node, or tip names whose common ancestor it is.
#' @param colors,axis_colors A colour for each state, and for each axis.
#' @param ... Must be empty.
#' @return `x`, invisibly. At most the 8 most probable axes are drawn, except in the embedding.
#' @inherit compute_joint_unc references
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' set.seed(1)
#' plot(find_axes(compute_joint_unc(fit), k = 4))
#' @export
plot.axes <- function(x, which = "all", clade = NULL, colors = NULL, axis_colors = NULL, ...) {
  check_no_dots(...)
  check_choice(which, c("all", "tree", "map", "clades", "likelihood", "pies", "embedding", "knee"))
  scene <- axes_scene(check_axes(x), clade, colors, axis_colors)
  # Many states use up the colours that can be told apart, and these panels name each axis.
  if (is.null(axis_colors) && length(x$fit$states) > 7 && which != "embedding") {
    scene$axis_colours[] <- "grey45"
  }
  if (which == "pies") {
    plot_alternative_jnts(x, cluster_colors = scene$axis_colours, state_colors = scene$colours)
    return(invisible(x))
  }
  if (which %in% c("all", "map", "likelihood")) {
    scene <- with_members(scene)
  }
  takes_page <- which %in% c("all", "clades")
  former <- graphics::par(c(if (takes_page) c("mfrow", "cex", "oma"), "mar", "mgp", "tcl"))
  on.exit(graphics::par(former))
  legend <- plan_legend(
    x$fit$states, scene$colours, graphics::par(if (takes_page) "din" else "fin")[1]
  )
  if (takes_page) {
    graphics::par(oma = c(legend$lines, 0, 0, 0))
  }
  scene$foot <- if (takes_page) 0 else legend$lines
  graphics::par(mgp = c(1.9, 0.5, 0), tcl = -0.3)
  switch(
    which,
    all = draw_four_panels(scene),
    tree = draw_best_panel(scene),
    map = draw_map_panel(scene),
    clades = {
      graphics::par(mfrow = c(1, length(scene$shown)), cex = 0.85)
      draw_clade_panels(scene)
    },
    likelihood = draw_likelihood_panel(scene),
    embedding = draw_embedding(scene),
    knee = draw_knee(scene)
  )
  if (which %in% c("all", "tree", "map", "clades")) {
    draw_legend(legend, if (takes_page) "ndc" else "nfc")
  }
  invisible(x)
}

# Paul Tol's muted scheme, so that axes do not look like states.
axis_palette <- c(
  "#332288", "#117733", "#AA4499", "#88CCEE", "#999933", "#CC6677", "#44AA99", "#882255"
)

axis_colours <- function(n, given = NULL, name = "axis_colors") {
  if (is.null(given) && n <= length(axis_palette)) {
    axis_palette[seq_len(n)]
  } else {
    state_colours(seq_len(n), given, name)
  }
}

axes_scene <- function(axes, clade, colors, axis_colors) {
  drawing <- tree_drawing(axes$fit$phy)
  mass <- axes$probability / sum(axes$probability)
  overall <- Reduce(`+`, Map(`*`, axes$marginals, mass))
  between <- Reduce(
    `+`, Map(function(shares, mass) mass * rowSums((shares - overall)^2), axes$marginals, mass)
  )
  doubt <- 1 - rowSums(overall^2)
  list(
    axes = axes,
    drawing = drawing,
    best = find_best(axes$fit),
    shown = seq_len(min(8, length(mass))),
    colours = state_colours(axes$fit$states, colors),
    axis_colours = axis_colours(length(mass), axis_colors),
    variation = doubt + 4 * between,
    clade = find_clade(drawing, clade) %||%
      axes$clade %||%
      most_variable_clade(drawing, if (length(mass) > 1) between else doubt)
  )
}

# The clade with the most variation, discounted by its size so that it stays legible.
most_variable_clade <- function(drawing, variation) {
  nodes <- inner_nodes(drawing$phy)
  preorder <- order(drawing$first_row[nodes], drawing$level[nodes])
  nodes <- nodes[preorder]
  running <- c(0, cumsum(variation[preorder]))
  size <- drawing$n_tips[nodes]
  last <- findInterval(drawing$first_row[nodes] + size - 1, drawing$first_row[nodes])
  score <- (running[last + 1] - running[seq_along(nodes)] + 1e-12) /
    (1 + size / 250) *
    (size >= min(8, max(size)))
  nodes[which.max(score)]
}

with_members <- function(scene) {
  axes <- scene$axes
  if (is.null(axes$histories)) {
    axes$histories <- compute_joint_unc(axes$fit)
    axes$cluster <- integer(length(axes$histories))
    states <- as.matrix(axes$histories, nodes = key_nodes(axes))
    for (axis in seq_along(axes$rules)) {
      rule <- axes$rules[[axis]]
      follows <- Map(
        function(node, allowed) axes$fit$states[states[, node]] %in% allowed, names(rule), rule
      )
      axes$cluster[Reduce(`&`, follows, TRUE)] <- axis
    }
  }
  scene$axes <- axes
  scene$members <- lapply(scene$shown, function(axis) which(axes$cluster == axis))
  scene
}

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

check_embedded <- function(axes) {
  if (is.null(axes$embedding)) {
    abort(
      "argument",
      "These axes have no embedding. It comes with method = \"tsne\" or \"consensus\", from 20 ",
      "histories or more."
    )
  }
  axes
}

draw_embedding <- function(scene) {
  axes <- check_embedded(scene$axes)
  colours <- c("#BBBBBB", scene$axis_colours)
  used <- c(seq_along(axes$probability), if (any(axes$cluster == 0)) 0)
  legend <- plan_legend(ifelse(used == 0, "Noise", paste("Axis", used)), colours[used + 1])
  graphics::par(mar = c(3.2 + legend$lines, 3.2, 2.6, 0.8))
  graphics::plot(
    axes$embedding, pch = 16, cex = max(0.3, min(1, 25 / sqrt(length(axes$cluster)))),
    col = colours[axes$cluster + 1], xlab = "t-SNE 1", ylab = "t-SNE 2", asp = 1, las = 1, bty = "l"
  )
  draw_heading(
    "t-SNE of the histories",
    if (axes$method == "consensus") "The first seed, coloured by the consensus"
  )
  draw_legend(legend)
}

draw_knee <- function(scene) {
  axes <- check_embedded(scene$axes)
  graphics::par(mar = c(3.2, 3.4, 2.6, 0.8))
  graphics::plot(
    axes$reach, type = "l", lwd = 2, las = 1, bty = "l", ylim = range(axes$reach, axes$eps),
    xlab = "Histories, sorted", ylab = paste("Distance to neighbour", axes$min_pts - 1)
  )
  graphics::abline(h = axes$eps, lty = 2)
  draw_heading(
    "Choice of eps",
    paste0("Dashed: eps = ", format_number(axes$eps), ", with minPts = ", axes$min_pts)
  )
}
