#' Draw where the axes differ
#'
#' Draws the tree, and for each diagnostic node a row of pies: the share of each state within each
#' axis. Pass an `axes` object, or the arguments of corHMM's `plot_clustered_phylo()`.
#'
#' @param phy An `axes` object, from [find_axes()]; or a tree, with the next two arguments.
#' @param state_df Histories by internal nodes, as state indices.
#' @param cluster_assignments The cluster of each history; 0 is noise.
#' @param node_states The state indices of the internal nodes that colour the tree. By default, the
#'   best history of an `axes` object, or else each node's commonest state.
#' @param important_nodes The nodes to show, as a vector or a list by cluster: indices among the
#'   internal nodes, as in corHMM, or ape's numbers if all are above the number of tips. By default,
#'   the nodes of the rules and those that [node_importance_by_cluster()] finds diagnostic.
#' @param cluster_colors,state_colors,state_labels Colours and names.
#' @param max_nodes The most nodes to show. The most important are kept.
#' @param zoom Whether to draw only the smallest clade that holds those nodes.
#' @param ... corHMM's settings of sizes and offsets. They are not needed, since the pies cannot
#'   overlap.
#' @return The nodes shown, by ape's number, invisibly.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' plot_alternative_jnts(find_axes(fit, k = 4))
#' @export
plot_alternative_jnts <- function(
  phy, state_df = NULL, cluster_assignments = NULL, node_states = NULL, important_nodes = NULL,
  cluster_colors = NULL, state_colors = NULL, state_labels = NULL, max_nodes = 20, zoom = TRUE, ...
) {
  scene <- if (inherits(phy, "axes")) {
    alternatives_of_axes(check_axes(phy))
  } else {
    alternatives_of_table(phy, state_df, cluster_assignments)
  }
  phy <- scene$phy
  tally <- scene$tally
  if (!is.null(node_states)) {
    if (length(node_states) != phy$Nnode) {
      refuse("node_states", paste("a state for each of", phy$Nnode, "nodes"), node_states)
    }
    scene$states[inner_nodes(phy)] <- match(unlist(node_states), tally$states)
  }
  nodes <- utils::head(nodes_to_show(scene, important_nodes), check_count(max_nodes))
  labels <- as.character(state_labels %||% scene$labels)
  colours <- state_colours(labels, state_colors, "state_colors")
  clusters <- order(tally$clusters)[seq_len(min(12, length(tally$clusters)))]
  legend <- plan_legend(labels, colours)
  pitch <- min(0.45, 0.4 * graphics::par("fin")[1] / length(clusters))
  line <- graphics::par("cin")[2] * graphics::par("cex")
  graphics::par(
    mar = c(legend$lines + 1.2, 0.6, max(2.6, 0.5 / line), (0.65 + pitch * length(clusters)) / line)
  )
  drawing <- tree_drawing(phy)
  clade <- if (length(nodes) > 0 && check_flag(zoom)) {
    find_clade(drawing, nodes)
  } else {
    n_tips(phy) + 1L
  }
  # corHMM's default colour for the first state is white.
  branch_colours <- replace(colours, colSums(grDevices::col2rgb(colours)) > 720, "grey75")
  draw_tree(
    drawing, ifelse(is.na(scene$states), "grey75", branch_colours[scene$states]), clade, FALSE
  )
  nodes <- nodes[order(drawing$y[nodes])]
  draw_pie_table(
    drawing, nodes, tally, clusters, colours,
    axis_colours(length(clusters), cluster_colors, "cluster_colors"), pitch
  )
  draw_heading(
    paste0(
      "Where the axes differ", if (clade > n_tips(phy) + 1) paste(": the clade of node", clade)
    ),
    "Pies: the share of each state within an axis"
  )
  draw_scale()
  draw_legend(legend)
  invisible(nodes)
}

alternatives_of_axes <- function(axes) {
  list(
    phy = axes$fit$phy, tally = tally_axes(axes), states = all_states(find_best(axes$fit)),
    labels = axes$fit$states, key_nodes = key_nodes(axes)
  )
}

alternatives_of_table <- function(phy, state_df, clusters) {
  phy <- check_phylo(phy)
  tally <- tally_clusters(state_df, clusters, NULL)
  if (length(tally$nodes) != phy$Nnode) {
    refuse(
      "state_df", paste("a table with a column for each of", phy$Nnode, "internal nodes"), state_df
    )
  }
  commonest <- max.col(mix_matrices(tally$shares, tally$mass), "first")
  labels <- if (inherits(state_df, "histories")) state_df$states else tally$states
  list(phy = phy, tally = tally, states = c(rep(NA, n_tips(phy)), commonest), labels = labels)
}

nodes_to_show <- function(scene, given) {
  phy <- scene$phy
  importance <- importance_table(scene$tally)
  ranked <- lapply(importance[c("node", "diagnostic")], `[`, order(-importance$importance))
  by_rank <- unique(ranked$node) + n_tips(phy)
  if (!is.null(given)) {
    given <- unique(as.integer(unlist(given)))
    if (any(given <= n_tips(phy), na.rm = TRUE)) {
      given <- given + n_tips(phy)
    }
    return(intersect(by_rank, check_inner_nodes(phy, given, "important_nodes")))
  }
  nodes <- union(scene$key_nodes, ranked$node[ranked$diagnostic] + n_tips(phy))
  if (length(nodes) > 0 || length(scene$tally$clusters) == 1) nodes else utils::head(by_rank, 5)
}

draw_pie_table <- function(drawing, nodes, tally, clusters, colours, cluster_colours, pitch) {
  limits <- graphics::par("usr")
  columns <- limits[2] + graphics::xinch(0.55 + pitch * (seq_along(clusters) - 0.5))
  mass <- tally$mass
  top <- limits[4] + graphics::yinch(c(0.03, 0.07, 0.16, 0.31))
  half <- graphics::xinch(0.45 * pitch)
  graphics::rect(
    columns - half, top[1], columns + half, top[2], col = cluster_colours, border = NA, xpd = NA
  )
  graphics::text(
    columns, top[3], format_percent(signif(mass[clusters] / sum(mass), 2)),
    cex = min(0.65, 1.9 * pitch), xpd = NA
  )
  graphics::text(
    c(limits[2] + graphics::xinch(0.28), columns), top[4],
    c("Axis", as.character(tally$clusters[clusters])), font = 2, cex = 0.8, xpd = NA
  )
  if (length(nodes) == 0) {
    return()
  }
  rows <- draw_leaders(drawing, nodes)
  graphics::points(drawing$x[nodes], drawing$y[nodes], pch = 21, bg = "white", cex = 0.9)
  graphics::text(limits[2], rows, nodes, pos = 4, offset = 0.2, cex = 0.75, xpd = NA)
  radius <- 0.44 * min(pitch, graphics::par("pin")[2] / length(nodes))
  for (i in seq_along(clusters)) {
    shares <- tally$shares[[clusters[i]]][nodes - n_tips(drawing$phy), , drop = FALSE]
    draw_pies(rep(columns[i], length(nodes)), rows, shares, colours, radius)
  }
}
