# Times the exported functions and their methods on shapes and sizes that nothing was tuned to, and
# lists the slowest calls and those that grow faster than their input.

source("bench/common.R")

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
  phy <- list(
    edge = edge, edge.length = stats::rexp(nrow(edge)), Nnode = inner,
    tip.label = paste0("t", seq_len(n)), root.edge = 0
  )
  structure(phy, class = "phylo")
}

calls <- alist(
  fit = fit_markov(phy, data, states = states), print(fit), summary(fit), as.data.frame(fit),
  plot(fit), plot_rates(fit), marginal_states(fit), best = best_history(fit), simulate(fit),
  confint(fit), claim_probability(fit, claim), drawn = compute_joint_unc(fit, 100, 100),
  print(drawn), as.matrix(drawn), drawn$tip_state_df, as.data.frame(best),
  as_histories(as.matrix(best), fit), enumerate_histories(fit, n = 100),
  credible_level(fit, drawn, n_exact = 100, n_draws = 100), history_distances(drawn),
  axes = find_axes(drawn, k = 3), print(axes), as.data.frame(axes), plot(axes),
  plot_alternative_jnts(axes), node_importance_by_cluster(axes), regions = uncertain_regions(fit),
  print(regions), plot(regions), counts = count_events(drawn, present = "1"), summary(counts),
  count_events(best), classify_tips(drawn, present = "1"), introductions(best),
  edge_probabilities(fit, "1", "2"), transition_table(fit), event_distribution(fit, to = "1"),
  synchronous_events(drawn, drawn, present = "1", genotype_present = "2"),
  downstream_events(drawn, drawn, present = "1", genotype_present = "2"),
  screen_traits(phy, fit, genotypes, present = "1", n_nulls = 32), stochastic_maps(fit),
  expected_changes(fit), as_corhmm(fit), as_phyloamr(best, present = "1"),
  trees = ccd(list(phy, phy, phy), burnin = 0), tree = summary_tree(trees, "majority"), plot(tree),
  write_annotated_tree(tree, tempfile()), sample_trees(trees), tree_probability(trees, phy),
  reconstruct_across_trees(trees, data, states = states, present = "1")
)

# Seconds for each call: NA if it was refused or lacks its input, and Inf if it passed `limit`.
time_calls <- function(shape, n, k, changes, unknown, limit = 8) {
  set.seed(1)
  phy <- tree_of(shape, n)
  states <- as.character(seq_len(k))
  data <- equal_rates_trait(phy, k, changes)
  data[sample(n, unknown * n), 2] <- NA
  scene <- list2env(list(
    phy = phy, data = data, states = states, claim = stats::setNames("1", as.integer(n + 1)),
    genotypes = data.frame(data[1], one = data[[2]] == "1")
  ))
  grDevices::pdf(NULL, 11, 9)
  on.exit(grDevices::dev.off())
  vapply(
    seq_along(calls),
    scene = scene,
    function(i, scene) {
      start <- Sys.time()
      setTimeLimit(elapsed = limit, transient = TRUE)
      outcome <- tryCatch(
        utils::capture.output(value <- quietly(eval(calls[[i]], scene))), error = identity
      )
      setTimeLimit()
      if (!inherits(outcome, "error")) {
        if (nzchar(names(calls)[i])) {
          scene[[names(calls)[i]]] <- value
        }
        return(as.numeric(Sys.time() - start, units = "secs"))
      }
      if (grepl("time limit", conditionMessage(outcome))) {
        return(Inf)
      }
      if (!inherits(outcome, "jointasr_error") && !grepl("not found", conditionMessage(outcome))) {
        message(shape, " ", n, " ", k, ": ", deparse1(calls[[i]]), ": ", conditionMessage(outcome))
      }
      NA_real_
    },
    0
  )
}

settings <- data.frame(
  shape = c("balanced", "ladder", "star", "balanced", "balanced", "ladder", "balanced"),
  k = c(2, 2, 2, 2, 12, 12, 200), changes = c(0.02, 0.02, 0.02, 2, 0.05, 0.05, 0.1),
  unknown = c(0, 0, 0, 0, 0.5, 0, 0)
)
sizes <- as.numeric(strsplit(Sys.getenv("JOINTASR_SIZES", "50,5000,500000"), ",")[[1]])
for (own in split(settings, seq_len(nrow(settings)))) {
  used <- sizes[sizes * own$k <= 1e6]
  times <- vapply(
    used, function(n) time_calls(own$shape, n, own$k, own$changes, own$unknown),
    numeric(length(calls))
  )
  dimnames(times) <- list(
    substr(vapply(calls, deparse1, ""), 1, 44), format(used, scientific = FALSE)
  )
  cat(
    "\n",
    sprintf(
      "%s, %d states, %g changes a branch, %g unknown", own$shape, own$k, own$changes, own$unknown
    ),
    "\n",
    sep = ""
  )
  cat(
    "Median", show_time(stats::median(times[, ncol(times)], na.rm = TRUE)), "at the largest;",
    sum(is.na(times[, ncol(times)])), "refused. The slowest:\n"
  )
  print(round(utils::head(times[order(-times[, ncol(times)]), , drop = FALSE], 7), 3))
}
