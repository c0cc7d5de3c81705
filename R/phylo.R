# Trees as they arrive. The links between nodes are checked in Rust.

n_tips <- function(phy) length(phy$tip.label)

inner_nodes <- function(phy) seq.int(n_tips(phy) + 1L, length.out = phy$Nnode)

# ape's numbers where a node has no name of its own.
node_names <- function(phy, nodes) {
  ifelse(nodes <= n_tips(phy), quoted(phy$tip.label[nodes]), paste("node", nodes))
}

parent_nodes <- function(phy) {
  replace(rep(NA_integer_, nrow(phy$edge) + 1), phy$edge[, 2], phy$edge[, 1])
}

new_phylo <- function(edge, edge_length, tip_labels, node_labels = NULL) {
  phy <- list(edge = matrix(edge, ncol = 2))
  if (!all(is.na(edge_length))) {
    phy$edge.length <- edge_length
  }
  phy$Nnode <- nrow(phy$edge) + 1L - length(tip_labels)
  if (any(nzchar(node_labels))) {
    phy$node.label <- node_labels
  }
  phy$tip.label <- tip_labels
  structure(phy, class = "phylo", order = "cladewise")
}

read_tree_file <- function(path) {
  read <- call_rust(rs_read_tree, path = check_file(path), .label = "Reading the tree")
  phy <- new_phylo(read$edge, read$length, read$tip_labels, read$node_labels)
  if (!is.na(read$root_length)) {
    phy$root.edge <- read$root_length
  }
  phy
}

# A `phylo` or a path, as a `phylo` whose fields have the types that Rust reads.
check_phylo <- function(phy, need_lengths = TRUE) {
  if (is_string(phy)) {
    phy <- read_tree_file(phy)
  }
  if (inherits(phy, "multiPhylo") && length(phy) == 1) {
    phy <- phy[[1]]
  }
  if (!inherits(phy, "phylo") || !is.list(phy)) {
    abort(
      "tree", "`phy` must be one tree of class phylo, or the path of a tree file, not ",
      described(phy), "."
    )
  }
  phy$edge <- check_edges(phy)
  if (!is.character(phy$tip.label)) {
    phy$tip.label <- as_text(phy$tip.label)
  }
  check_tip_labels(phy$tip.label)
  if (need_lengths) {
    phy$edge.length <- check_lengths(phy)
  }
  phy
}

check_edges <- function(phy) {
  malformed <- function(...) abort("tree", "The tree is malformed: ", ..., ".")
  edge <- phy[["edge"]]
  if (!is.matrix(edge) || !is.numeric(edge) || ncol(edge) != 2 || anyNA(edge)) {
    malformed("`edge` must be a matrix of node numbers with two columns")
  }
  if (!is.integer(edge)) {
    if (any(edge != floor(edge) | abs(edge) > 2e9)) {
      malformed("`edge` holds numbers that are no nodes")
    }
    storage.mode(edge) <- "integer"
  }
  if (!is.atomic(phy$tip.label) || n_tips(phy) == 0) {
    malformed("it has no `tip.label`")
  }
  if (!is_number(phy$Nnode) || nrow(edge) != n_tips(phy) + phy$Nnode - 1) {
    malformed(
      "with ", counted(n_tips(phy), "tip"), " and `Nnode` ", described(phy$Nnode),
      " it cannot have ", counted(nrow(edge), "edge")
    )
  }
  edge
}

check_tip_labels <- function(labels) {
  if (anyNA(labels)) {
    abort("tree", "Tip ", which(is.na(labels))[1], " of the tree has no name.")
  }
  if (anyDuplicated(labels) > 0) {
    abort(
      "tree", "The tree has duplicate tip names: ", listed(unique(labels[duplicated(labels)])),
      ". Give each tip its own name."
    )
  }
}

check_lengths <- function(phy) {
  lengths <- phy$edge.length
  if (is.null(lengths)) {
    abort(
      "tree",
      "The tree has no branch lengths. Use a tree that has them, or see ape::compute.brlen()."
    )
  }
  if (!is.numeric(lengths) || length(lengths) != nrow(phy$edge)) {
    abort("tree", "The tree is malformed: `edge.length` must hold one number for each edge.")
  }
  if (!isTRUE(min(lengths) >= 0 && max(lengths) < Inf)) {
    bad <- which(!is.finite(lengths) | lengths < 0)
    cause <- if (is.finite(lengths[bad[1]])) "negative" else "missing or infinite"
    shown <- utils::head(bad, 5)
    abort(
      "tree", "Branch lengths cannot be ", cause, ", but ",
      counted(length(bad), "branch is", "branches are"), " unusable: ",
      paste0(lengths[shown], " above ", node_names(phy, phy$edge[shown, 2]), collapse = ", "),
      ". Mend `edge.length`; a negative length from neighbour joining can be set to 0."
    )
  }
  if (max(lengths) == 0) {
    abort("tree", "All the tree's branch lengths are zero.")
  }
  if (is.double(lengths)) lengths else as.double(lengths)
}

note_if_unrooted <- function(phy) {
  n_basal <- sum(phy$edge == n_tips(phy) + 1L)
  if (n_basal > 2 && is.null(phy$root.edge)) {
    inform(
      "The tree looks unrooted, with ", n_basal, " branches at its base. That node is used as ",
      "the root; see ape::root() to choose another."
    )
  }
}

# Node numbers from numbers, or from text that holds numbers, tip names or unique node labels.
find_nodes <- function(phy, nodes, name) {
  n_nodes <- n_tips(phy) + phy$Nnode
  found <- if (is.numeric(nodes)) {
    nodes
  } else {
    strtoi(ifelse(grepl("^[1-9][0-9]*$", nodes), nodes, NA), 10)
  }
  found[!is.na(found) & (found < 1 | found > n_nodes | found != floor(found))] <- NA
  if (is.character(nodes) && (anyNA(found) || any(found <= n_tips(phy)))) {
    labels <- c(phy$tip.label, phy$node.label)
    labels[labels == "" | labels %in% labels[duplicated(labels)]] <- NA
    named <- match(nodes, labels, incomparables = NA)
    # The number of an internal node comes before any label.
    use <- !is.na(named) & (is.na(found) | found <= n_tips(phy))
    found[use] <- named[use]
  }
  if (anyNA(found)) {
    abort(
      "argument", "`", name, "` names nodes that the tree does not have: ",
      listed(nodes[is.na(found)]), ". Its internal nodes are numbered ", n_tips(phy) + 1L, " to ",
      as.integer(n_nodes), "."
    )
  }
  as.integer(found)
}

check_same_tree <- function(phy, other, what) {
  same <- identical(unname(phy$tip.label), unname(other$tip.label)) &&
    (identical(phy$edge, other$edge) || identical(parent_nodes(phy), parent_nodes(other)))
  if (!same) {
    abort(
      "tree", what, " come from different trees: their tips or node numbers differ. ",
      "Compute both on the same `phylo` object."
    )
  }
}
