# The trees and traits of the sweep.

setting <- function(shape, k = 2, changes = 0.02, unknown = 0, ordered = FALSE) {
  list(shape = shape, k = k, changes = changes, unknown = unknown, ordered = ordered)
}

# `changes` are for each branch, and `unknown` is the share of tips. An `ordered` model has no
# closed form.
settings <- list(
  balanced = setting("balanced"), ladder = setting("ladder"), star = setting("star"),
  saturated = setting("balanced", changes = 2),
  unknown = setting("balanced", 12, 0.05, unknown = 0.5), twelve = setting("ladder", 12, 0.05),
  ordered = setting("balanced", 12, 0.02, ordered = TRUE), many = setting("balanced", 200, 0.1)
)

tree_of <- function(shape, n) {
  inner <- if (shape == "star") 1 else n - 1
  # Heap order makes a balanced tree, and a chain of internal nodes a ladder.
  parent <- switch(
    shape,
    star = rep(1, n),
    ladder = c(pmin(seq_len(n), inner), seq_len(inner - 1)),
    balanced = c(inner + seq_len(n), seq_len(inner)[-1]) %/% 2
  )
  edge <- cbind(n + parent, c(seq_len(n), n + seq_len(inner)[-1]))
  storage.mode(edge) <- "integer"
  phy <- list(
    edge = edge, edge.length = stats::rexp(nrow(edge)), Nnode = as.integer(inner),
    tip.label = paste0("t", seq_len(n)), root.edge = 0
  )
  structure(phy, class = "phylo")
}

# The tree with one tip in twenty swapped with a neighbour, as in a posterior.
shaken <- function(phy) {
  left <- 4 * sample(Ntip(phy) %/% 4 - 1, Ntip(phy) %/% 20)
  phy$tip.label[c(left, left + 2)] <- phy$tip.label[c(left + 2, left)]
  phy
}

# The variables that the sweep's calls read.
sweep_scene <- function(setting, n) {
  set.seed(1)
  phy <- tree_of(setting$shape, n)
  data <- equal_rates_trait(phy, setting$k, setting$changes)
  data[sample(n, setting$unknown * n), 2] <- NA
  genotypes <- data.frame(
    data[1], one = as.integer(data[[2]] == "1"),
    other = as.integer(equal_rates_trait(phy, 2, 0.02)[[2]]) - 1L
  )
  scene <- list(
    n = n, phy = phy, data = data, states = as.character(seq_len(setting$k)),
    ordered = setting$ordered, genotypes = genotypes,
    claim = stats::setNames("1", as.integer(n + 1)),
    sample = structure(c(list(phy), replicate(3, shaken(phy), FALSE)), class = "multiPhylo"),
    shuffled = data[sample(n, n - 1), ], table_file = tempfile(), tree_file = tempfile()
  )
  utils::write.csv(data, scene$table_file, row.names = FALSE)
  # corHMM's distance takes the hops between all nodes, which only small trees can afford.
  if (n <= 5000) {
    scene$hops <- dist.nodes(compute.brlen(reorder(phy), 1))
  }
  list2env(scene)
}
