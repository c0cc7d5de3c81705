# The site builds without a network. Bootstrap 5 would download its assets, and the sidebar and the
# dates would ask CRAN.
template:
  bootstrap: 3
home:
  sidebar: false
figures:
  bg: white
news:
  cran_dates: false

reference:
  - title: The whole job
    contents: [reconstruct_histories, example_outbreak, jointasr-package]
  - title: Models
    contents:
      [fit_markov, markov_fit, plot.markov_fit, simulate.markov_fit, confint.markov_fit, sample_rates,
       plot_rates, compare_models, test_correlation, view_states]
  - title: Histories
    contents:
      [best_history, marginal_states, compute_joint_unc, enumerate_histories, as_histories, histories,
       claim_probability, credible_level]
  - title: Competing stories
    contents:
      [find_axes, plot.axes, uncertain_regions, history_distances, node_importance_by_cluster,
       plot_alternative_jnts]
  - title: Events
    contents:
      [count_events, summary.event_counts, edge_probabilities, synchronous_events, screen_traits,
       stochastic_maps]
  - title: Samples of trees
    contents:
      [ccd, summary_tree, plot.summary_tree, write_annotated_tree, tree_probability, rogue_taxa,
       compare_ccds, reconstruct_across_trees]
  - title: Other packages and machines
    contents: [fit_corhmm, as_corhmm, as_phyloamr, map_replicates]

articles:
  - title: Guides
    navbar: ~
    contents: [jointasr, uncertainty, outbreak, corhmm, posterior, large-jobs]
