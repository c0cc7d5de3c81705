# Where the nodes of a tree lie, and its clades as spans of tips.

# Coordinates of all nodes, with each one's parent.
tree_drawing <- function(phy) {
  drawing <- call_rust(rs_draw_tree, phy = phy)
  drawing$parent <- parent_nodes(phy)
  drawing$phy <- phy
  drawing
}

clade_nodes <- function(drawing, clade) {
  first <- drawing$first_row[clade]
  inside <- drawing$first_row >= first & drawing$first_row < first + drawing$n_tips[clade]
  which(inside & drawing$level >= drawing$level[clade])
}

# An internal node from its number or from the tips that it unites; NULL stays NULL.
find_clade <- function(drawing, clade) {
  if (is.null(clade)) {
    return(NULL)
  }
  nodes <- find_nodes(drawing$phy, clade, "clade")
  if (length(nodes) == 0) {
    refuse("clade", "a node or tip names", clade)
  }
  ends <- drawing$first_row + drawing$n_tips
  holds <- which(
    drawing$first_row <= min(drawing$first_row[nodes]) &
      ends >= max(ends[nodes]) &
      drawing$level <= min(drawing$level[nodes])
  )
  found <- holds[which.max(drawing$level[holds])]
  if (found <= n_tips(drawing$phy)) {
    refuse("clade", "an internal node, or at least two tips", clade)
  }
  found
}

# A node as the tips that define it.
describe_nodes <- function(drawing, nodes) {
  tips <- drawing$phy$tip.label[order(drawing$first_row[seq_len(n_tips(drawing$phy))])]
  first <- drawing$first_row[nodes]
  size <- drawing$n_tips[nodes]
  ifelse(
    size == 1,
    paste("above", tips[first]),
    paste0(
      ifelse(drawing$level[nodes] == 0, "the root, ", ""), "ancestor of ", tips[first], " and ",
      tips[first + size - 1], " (", size, " tips)"
    )
  )
}
