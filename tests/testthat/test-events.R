outbreak <- example_outbreak()
fit <- outbreak_fit()
drawn <- withr::with_seed(1, compute_joint_unc(fit, max_samples = 4000))

# A polytomy, an unknown tip, a cluster, a repeat in one host, a revertant and a singleton.
small <- function() {
  phy <- ape::read.tree(text = "(((a:1,b:1,c:1,u:1):1,d:1):1,((e:1,f:1):1,(g:1,h:1):1):1);")
  states <- c(a = "R", b = "R", c = "S", u = NA, d = "S", e = "R", f = "R", g = "R", h = "S")
  q <- matrix(c(-0.1, 0.1, 0.1, -0.1), 2)
  as_histories(c("S", "S", "R", "S", "R", "S"), fit_markov(phy, states, Q = q))
}

test_that("a history is counted and classified by the rules", {
  hosts <- c(a = 1, b = 2, c = 3, u = 4, d = 5, e = 6, f = 6, g = NA, h = NA)
  counts <- count_events(small(), hosts)
  expected <- c(
    total_edges = 13, gains = 3, gains_tip = 1, losses = 1, losses_tip = 1,
    continuations_present = 4, singletons = 2, singleton_isolates = 3, clusters = 1,
    cluster_isolates = 2, revertant_isolates = 0
  )
  expect_equal(unlist(counts[names(expected)]), expected)
  expect_equal(count_events(small())$clusters, 2)
  expect_equal(count_events(small(), present = "S")$losses, 3)
  tips <- classify_tips(small(), hosts)
  expect_equal(
    tips$call, c("cluster", "cluster", "absent", "unknown", "absent", rep("singleton", 3), "absent")
  )
  expect_equal(tips$group[c(1, 2, 6, 8)], c(12, 12, 14, 8))
  expect_equal(introductions(small())$size, c(2, 2, 2, 1, 1))
})

test_that("sampled counts agree with the exact ones", {
  counts <- count_events(drawn)
  exact <- event_distribution(fit)
  expect_equal(sum(exact$probability), 1)
  expect_equal(
    sum(exact$n * exact$probability), sum(edge_probabilities(fit, to = "resistant")$probability)
  )
  expect_equal(sum(counts$gains * counts$weight), summary(exact)[["mean"]], tolerance = 0.01)
  expect_equal(transition_table(drawn), transition_table(fit), tolerance = 0.01)
  expect_equal(sum(classify_tips(drawn)$p_cluster), sum(counts$cluster_isolates * counts$weight))
  expect_output(print(exact), "single origin")
  expect_draws(plot(exact))
  expect_draws(plot(counts))

  axes <- find_axes(fit, k = 3)
  by_axis <- lapply(axes$rules, function(rule) transition_table(fit, given = rule))
  expect_equal(Reduce(`+`, Map(`*`, by_axis, axes$probability)), transition_table(fit))
})

test_that("a trait at the root is one origin and no gain", {
  phy <- ape::compute.brlen(ape::stree(8, "balanced"), 1)
  q <- matrix(c(-1, 1, 1, -1) * 1e-4, 2, dimnames = list(0:1, 0:1))
  exact <- event_distribution(fit_markov(
    phy, stats::setNames(c(0, rep(1, 7)), phy$tip.label), Q = q
  ))
  expect_equal(
    summary(exact)[c("mean", "single_origin")], c(mean = 0, single_origin = 1), tolerance = 1e-3
  )
})

test_that("the summary is weighted, and goes by axis", {
  axes <- find_axes(drawn, k = 2)
  counts <- count_events(drawn, outbreak$data[c("isolate", "host")])
  table <- summary(counts, by = axes)
  draws <- rep(counts$losses, drawn$count * (axes$cluster == 2))
  row <- table[table$group == "Axis 2" & table$statistic == "losses", ]
  expect_equal(
    unlist(row[c("mean", "median", "min", "max")], use.names = FALSE),
    c(mean(draws), median(draws), range(draws))
  )
  expect_equal(row$upper, unname(stats::quantile(draws, 0.975, type = 1)))
  expect_equal(
    table$median[table$group == "Best history" & table$statistic == "gains"],
    count_events(fit)$gains
  )
  expect_output(print(table), "Axis 2")
  expect_refusal(summary(counts, by = 1:3), "argument", "`by`")
})

test_that("more states give a table of changes and introductions", {
  ward <- outbreak_fit("ward")
  counts <- count_events(ward)
  table <- transition_table(best_history(ward))
  expect_equal(counts[["ICU -> surgery"]], table["ICU", "surgery"])
  arrivals <- introductions(ward)
  expect_equal(counts[["introductions ICU"]], sum(arrivals$to == "ICU" & !is.na(arrivals$from)))
  expect_equal(sum(arrivals$size), 120)
  expect_equal(count_events(ward, present = "ICU")$gains, counts[["introductions ICU"]])
  expect_equal(
    summary(event_distribution(ward))[["mean"]], sum(edge_probabilities(ward)$probability)
  )
  expect_output(print(summary(count_events(compute_joint_unc(ward)))), "introductions ICU")
  expect_refusal(classify_tips(ward), "argument", "`present`")
})

test_that("the state that is present is known by name, or said", {
  with_names <- function(names) {
    fit_markov(outbreak$phy, stats::setNames(names[outbreak$data$porin + 1], outbreak$data$isolate))
  }
  expected <- count_events(outbreak_fit("porin"))$gains
  expect_equal(expect_silent(count_events(with_names(c("sensitive", "resistant"))))$gains, expected)
  expect_message(count_events(with_names(c("a", "b"))), "\"b\" as present")
})

test_that("pairs of histories agree with the exact expectations", {
  set.seed(1)
  genotypes <- lapply(c(porin = "porin", after = "compensator"), function(trait) {
    compute_joint_unc(outbreak_fit(trait), 4000)
  })
  axes <- find_axes(drawn, k = 2)
  for (compare in list(downstream_events, synchronous_events)) {
    result <- compare(drawn, genotypes, by = axes)
    table <- summary(result)
    expect_equal(is.na(table$expected), !table$statistic %in% c("gains", "losses", "discordant"))
    expect_lt(max(abs(table$mean - table$expected), na.rm = TRUE), 0.1)
    expect_output(print(result), "after")
    expect_draws(plot(result))
  }
  expect_setequal(table$genotype, c("porin", "after", "(any)"))
  expect_equal(sum(as.data.frame(result)$probability), nrow(table))

  other <- fit_markov(
    ape::rtree(120, tip.label = outbreak$phy$tip.label), outbreak$data, "porin", Q = unname(fit$Q)
  )
  expect_refusal(synchronous_events(drawn, other), "tree", "different trees")
})

test_that("phyloAMR's table holds the history's edges", {
  edges <- as_phyloamr(drawn, history = 3)$parent_child_df
  counts <- count_events(drawn[3])
  expect_equal(
    colSums(edges[c("gain", "loss", "continuation_present")]),
    unlist(counts[c("gains", "losses", "continuations_present")]), ignore_attr = TRUE
  )
  expect_equal(edges$child_name[edges$child == 5], "iso005")
})
