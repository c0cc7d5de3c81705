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

axes_scene <- function(axes, clade, colors, axis_colors) {
  drawing <- tree_drawing(axes$fit$phy)
  mass <- axes$probability / sum(axes$probability)
  squares <- function(shares) .rowSums(shares * shares, nrow(shares), ncol(shares))
  doubt <- 1 - squares(mix_matrices(axes$marginals, mass))
  between <- pmax(0, mix_matrices(lapply(axes$marginals, squares), mass) + doubt - 1)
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
