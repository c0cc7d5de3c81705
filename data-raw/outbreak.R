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
