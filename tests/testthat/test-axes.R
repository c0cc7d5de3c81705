fit <- outbreak_fit()
drawn <- withr::with_seed(1, compute_joint_unc(fit, max_samples = 300))

# Three stories that differ in blocks of 25 nodes, each with three nodes of noise.
planted <- function(n_each) {
  set.seed(2)
  truth <- rep(1:3, n_each * c(3, 2, 1))
  states <- matrix(1L, length(truth), fit$phy$Nnode)
  for (row in seq_along(truth)) {
    states[row, c(25 * (truth[row] - 1) + 1:25, sample(80:119, 3))] <- 2L
  }
  list(truth = truth, histories = as_histories(states, fit))
}

test_that("all pairs of distances agree with corHMM's way of calling for one", {
  skip_if_not_installed("proxy")
  some <- drawn[1:12]
  hops <- ape::dist.nodes(ape::compute.brlen(fit$phy, 1))
  inner <- hops[121:239, 121:239]
  expected <- proxy::dist(some$state_df, method = phylo_aware_dist_local, phylo_dist = inner)
  expect_equal(as.vector(history_distances(some)), as.vector(expected))
  states <- as.matrix(some)
  expect_equal(phylo_aware_dist_local(states[1, ], states[2, ], hops), as.vector(expected)[1])
  expect_identical(phylo_aware_dist_local(states[1, ], replace(states[1, ], 4, 3), inner), 0)
  expect_length(history_distances(drawn[1]), 0)
  withr::local_options(jointasr.max_memory = 1e5)
  expect_refusal(history_distances(drawn), "limit", "The distances among")
})

test_that("exact axes are rules with exact probabilities", {
  axes <- find_axes(drawn, k = 4)
  expect_equal(sum(axes$probability), 1)
  expect_equal(vapply(axes$rules, claim_probability, 0, fit = fit), axes$probability)
  expect_equal(Reduce(`+`, Map(`*`, axes$marginals, axes$probability)), marginal_states(fit))
  expect_equal(max(axes$representative$lnliks), drawn$best_lnlik)
  expect_equal(find_axes(axes$representative, k = 4)$cluster, 1:4)
  expect_equal(as.vector(rowsum(drawn$weight, axes$cluster)), axes$probability, tolerance = 0.2)
  expect_equal(find_axes(fit, k = 4)$rules, axes$rules)
  expect_output(print(axes), "Node [0-9]+ is .*ancestor of iso")
  expect_equal(nrow(as.data.frame(axes)), 4 * 119)

  inside <- find_axes(fit, k = 3, clade = c("iso001", "iso030"))
  below <- clade_nodes(tree_drawing(fit$phy), ape::getMRCA(fit$phy, c("iso001", "iso030")))
  expect_true(all(key_nodes(inside) %in% below))
  expect_output(print(find_axes(fit, min_gain = 0.9)), "only one story")
})

test_that("exact axes recover stories planted in the model", {
  # Either clade's ancestors share its tips' state, or all of them follow the other clade.
  phy <- ape::read.tree(
    text = paste0(strrep("(", 11), "a:1,b:1", strrep("):0.001", 10), ",c:1e3);")
  )
  axes <- find_axes(fit_markov(phy, c(a = 0, b = 1, c = 0), Q = matrix(c(-1, 1, 1, -1), 2)))
  expect_equal(axes$probability, c(0.5, 0.5))
  expect_gt(axes$explained, 0.95)
})

test_that("t-SNE and the consensus recover planted clusters, the same way each time", {
  case <- planted(40)
  for (method in c("tsne", "consensus")) {
    find <- function(...) {
      withr::with_seed(3, find_axes(case$histories, method = method, n_seeds = 4, ...))
    }
    axes <- find()
    expect_gt(mean(axes$cluster == case$truth), 0.95)
    expect_true(all(axes$cluster == case$truth | axes$cluster == 0))
    expect_gt(axes$explained, 0.7)
    expect_identical(withr::with_options(list(jointasr.threads = 1), find()), axes)
    expect_equal(find(k = 3)$cluster, case$truth)
  }
  members <- which(axes$cluster == 2)
  totals <- rowSums(as.matrix(history_distances(case$histories[members])))
  expect_equal(totals[[match(axes$medoid[2], members)]], min(totals))
  expect_equal(max(find_axes(case$histories, method = "tsne", eps = 1e6)$cluster), 1)
})

test_that("few, identical or single histories give axes", {
  few <- planted(2)
  for (method in c("exact", "tsne", "consensus")) {
    for (x in list(best_history(fit), drawn[rep(1, 50)])) {
      expect_equal(length(unique(find_axes(x, method = method)$cluster)), 1)
    }
  }
  expect_message(axes <- find_axes(few$histories, method = "tsne"), "too few")
  expect_equal(axes$cluster, few$truth)
  expect_draws(plot(axes))
  expect_refusal(plot(axes, "embedding"), "argument", "no embedding")
})

test_that("node importance follows its formula, without noise", {
  states <- data.frame("10" = c(1, 1, 2, 2, 1, 2), "11" = c(1, 2, 2, 2, 2, 1), check.names = FALSE)
  clusters <- c(2, 2, 1, 1, 1, 0)
  found <- node_importance_by_cluster(states, clusters)
  expect_equal(found$cluster, c(2, 2, 1, 1))
  expect_equal(
    found[c("node", "node_id", "modal_state")],
    data.frame(node = c(1, 2, 1, 2), node_id = c(10, 11, 10, 11), modal_state = c(1, 1, 2, 2))
  )
  expect_equal(found$importance, c(4 / 9, 1 / 4, 4 / 9, 1 / 4))
  expect_equal(
    node_importance_by_cluster(states, clusters, between_power = 1)$diagnostic,
    c(TRUE, FALSE, FALSE, FALSE)
  )
  expect_equal(
    node_importance_by_cluster(states, clusters, weights = c(1, 1, 1, 1, 0, 1))$importance[1], 1
  )

  cluster <- find_axes(drawn, k = 3)$cluster
  expect_equal(
    node_importance_by_cluster(drawn, cluster)$importance,
    node_importance_by_cluster(drawn$state_df, cluster, weights = drawn$count)$importance
  )
})

test_that("a region's scenarios have the probabilities of their claims", {
  regions <- uncertain_regions(fit)
  doubtful <- as.integer(names(which(apply(marginal_states(fit), 1, max) <= 0.95)))
  states <- as.data.frame(regions)
  expect_setequal(states$node, doubtful)
  for (rows in split(states, ~ region + scenario, drop = TRUE)) {
    expect_equal(
      claim_probability(fit, stats::setNames(rows$state, rows$node)), rows$probability[1]
    )
  }
  expect_output(print(regions), "Region 1: ")
  expect_draws(plot(regions))
  expect_draws(plot(regions, region = 1))
  none <- uncertain_regions(fit, doubt = 0.6)
  expect_output(print(none), "0 regions")
  expect_draws(plot(none))
})

test_that("the whole job runs in one call, and every panel draws", {
  outbreak <- example_outbreak()
  set.seed(1)
  result <- reconstruct_histories(outbreak$phy, outbreak$data, "ward", n_draws = 250, k = 3)
  expect_equal(sum(result$histories$count), 250)
  expect_output(print(result), "Log-likelihood.*entropy.*3 axes")
  expect_draws(plot(result))
  embedded <- find_axes(drawn, method = "tsne")
  for (panel in c("tree", "map", "clades", "likelihood", "pies", "embedding", "knee")) {
    expect_draws(plot(embedded, panel))
  }
  expect_draws(plot(find_axes(fit, k = 1)))
  expect_draws(plot(find_axes(fit, k = 1), "pies"))
  axes <- find_axes(drawn, k = 3)
  expect_draws(
    shown <- plot_alternative_jnts(
      fit$phy, drawn$state_df, axes$cluster, drawn$best_joint$lik.anc.states, list(c(3, 8), 20),
      state_colors = c("white", "black"), state_labels = c("S", "R"), outer_cex = 2
    )
  )
  expect_setequal(shown, c(123, 128, 140))
})
