# What the sweep times. A named call keeps its result for later ones, and has its methods timed too.

sweep_calls <- alist(
  fit = fit_markov(phy, data, states = states, ordered = ordered),
  other = fit_markov(phy, data, states = states, model = "F81"), fit_markov(phy, shuffled),
  fit_corhmm(phy, data, 1, model = "ER"), compare_models(fit, other), anova(fit, other), aicc(fit),
  confint(fit), vcov(fit), plot_rates(fit), simulate(fit), marginal_states(fit),
  marginal_states(view_states(fit)), claim_probability(fit, claim), best = best_history(fit),
  drawn = compute_joint_unc(fit, 100, 100), compute_joint_ci(fit, 10, 10, p_method = "pupko"),
  as.matrix(drawn), drawn$state_df, drawn$tip_state_df, drawn$sampled_joints, drawn[1],
  as_histories(as.matrix(best), fit), enumerate_histories(fit, n = 100),
  credible_level(fit, drawn, n_exact = 100, n_draws = 100), history_distances(drawn),
  phylo_aware_dist_local(as.matrix(best), as.matrix(drawn)[1, ], hops),
  axes = find_axes(drawn, k = 3), find_axes(drawn, method = "tsne"), plot_alternative_jnts(axes),
  node_importance_by_cluster(axes), regions = uncertain_regions(fit),
  counts = count_events(drawn, present = "1"), count_events(drawn),
  classify_tips(drawn, present = "1"), introductions(best), edge_probabilities(fit, "1", "2"),
  transition_table(fit), law = event_distribution(fit, to = "1"),
  pairs = synchronous_events(drawn, drawn, present = "1", genotype_present = "2"),
  downstream_events(drawn, drawn, present = "1", genotype_present = "2"),
  screen = screen_traits(phy, fit, genotypes, present = "1", n_nulls = 32),
  correlation = test_correlation(phy, genotypes, model = "ER", n_starts = 1), stochastic_maps(fit),
  expected_changes(fit), rates = sample_rates(fit, 16, n_chains = 2, n_warm_up = 60),
  compute_joint_unc(rates, 16, 16), corhmm = as_corhmm(fit), best_history(corhmm),
  as_phyloamr(best, present = "1"), trees = ccd(sample, burnin = 0), ccd(trees, "CCD2"),
  tree = summary_tree(trees, "majority"), summary_tree(trees), summary_tree(trees, "hipstr"),
  summary_tree(trees, "greedy"), written = write_annotated_tree(tree, tree_file),
  ccd(written, burnin = 0),
  whole = reconstruct_histories(written, table_file, states = states, n_draws = 100),
  sample_trees(trees), enumerate_trees(trees, 3), tree_probability(trees, phy),
  credible_level(trees, phy, n_exact = 3, n_draws = 3), clade_probabilities(trees, c("t1", "t2")),
  compare_ccds(trees, 2), runs = compare_runs(trees, trees), rogue_taxa(trees, 1),
  across = reconstruct_across_trees(trees, data, states = states, ordered = ordered, present = "1"),
  map_replicates(1:2, function(i, fit) logLik(fit), fit), example_outbreak()
)

left_out <- setdiff(getNamespaceExports("jointasr"), unlist(lapply(sweep_calls, all.names)))
if (length(left_out) > 0) {
  stop("The sweep does not call ", toString(left_out), ".")
}
