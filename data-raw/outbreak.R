# Simulates the example outbreak in inst/extdata. Run from the package's root.

set.seed(20)
n_isolates <- 120
phy <- ape::read.tree(text = ape::write.tree(ape::ladderize(ape::rtree(n_isolates))))
is_tip_edge <- phy$edge[, 2] <= n_isolates
phy$edge.length <- signif(0.01 + stats::rexp(nrow(phy$edge), ifelse(is_tip_edge, 5, 7)), 4)
phy$tip.label <- sprintf("iso%03d", seq_len(n_isolates))

# Walks the edges from the root; `step` gives a child's state from its parent's and the edge.
evolve <- function(at_root, step) {
  state <- rep(at_root, n_isolates + phy$Nnode)
  for (edge in seq_len(nrow(phy$edge))) {
    state[phy$edge[edge, 2]] <- step(state[phy$edge[edge, 1]], edge)
  }
  state
}

happens <- function(rate, edge) stats::runif(1) < 1 - exp(-rate * phy$edge.length[edge])

binary <- function(gain, loss, forced = FALSE) {
  gain <- rep_len(gain, nrow(phy$edge))
  forced <- rep_len(forced, nrow(phy$edge))
  evolve(0L, function(state, edge) {
    if (state == 1) {
      as.integer(!happens(loss, edge))
    } else {
      as.integer(forced[edge] || happens(gain[edge], edge))
    }
  })
}

resistant <- binary(gain = 0.6, loss = 1.2)
above <- resistant[phy$edge[, 1]]
gained <- above == 0 & resistant[phy$edge[, 2]] == 1
cause <- sample(
  c("porin", "plasmid", "other"), nrow(phy$edge), replace = TRUE, prob = c(0.5, 0.35, 0.15)
)
host <- evolve(0L, function(state, edge) if (happens(9, edge)) edge else state)
wards <- c("ICU", "medicine", "surgery", "rehabilitation")
ward <- evolve("ICU", function(state, edge) {
  if (happens(0.7, edge)) sample(setdiff(wards, state), 1) else state
})

tips <- seq_len(n_isolates)
data <- data.frame(
  isolate = phy$tip.label, host = sprintf("patient%02d", match(host[tips], unique(host[tips]))),
  ward = ward[tips], phenotype = c("susceptible", "resistant")[resistant[tips] + 1],
  porin = binary(0.02, 0.8, gained & cause == "porin")[tips],
  plasmid = binary(0.05, 0.8, gained & cause == "plasmid")[tips],
  compensator = binary(ifelse(above == 1, 1.5, 0.01), 0.1)[tips], marker_1 = binary(0.2, 0.2)[tips],
  marker_2 = binary(0.4, 0.4)[tips], marker_3 = binary(0.1, 0.1)[tips]
)
ape::write.tree(phy, "inst/extdata/outbreak.nwk")
utils::write.csv(data, "inst/extdata/outbreak.csv", row.names = FALSE, quote = FALSE)

# Stands in for a posterior: the tree with its heights blurred, its short branches rearranged, and a
# clock rate on every branch.
depth <- ape::node.depth.edgelength(phy)
blurred_tree <- function(state) {
  parent <- replace(integer(length(depth)), phy$edge[, 2], phy$edge[, 1])
  height <- max(depth) - depth
  for (node in sample(n_isolates + seq_len(phy$Nnode))) {
    children <- which(parent == node)
    above <- if (parent[node] > 0) height[parent[node]] else height[node] + 0.3
    sibling <- setdiff(which(parent == parent[node]), node)
    swaps <- parent[node] > 0 &&
      height[sibling] < height[node] &&
      stats::runif(1) < exp(-(above - height[node]) / 0.08)
    if (swaps) {
      parent[c(sample(children, 1), sibling)] <- c(parent[node], node)
      children <- which(parent == node)
    }
    height[node] <- (height[node] + stats::runif(1, max(height[children]), above)) / 2
  }
  text <- function(node) {
    inside <- if (node > n_isolates) {
      paste0("(", paste(vapply(which(parent == node), text, ""), collapse = ","), ")")
    } else {
      node
    }
    if (parent[node] == 0) {
      inside
    } else {
      sprintf(
        "%s[&rate=%.1f]:%.3f", inside, stats::rlnorm(1, 0, 0.3),
        round(height[parent[node]], 3) - round(height[node], 3)
      )
    }
  }
  paste0("tree STATE_", 1000 * state, " = [&R] ", text(n_isolates + 1), ";")
}
translation <- paste0(tips, " ", phy$tip.label, c(rep(",", n_isolates - 1), ";"))
file <- gzfile("inst/extdata/outbreak.trees.gz", "w")
writeLines(
  c("#NEXUS", "Begin trees;", "Translate", translation, vapply(0:99, blurred_tree, ""), "End;"),
  file
)
close(file)
