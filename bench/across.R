# The fits of the simulation study, and a trait over a posterior of trees, beside castor.

source("bench/common.R")
study <- new.env()
sys.source(system.file("scripts", "simulation-study.R", package = "jointasr"), study)

set.seed(1)
design <- study$scenarios[rep(1:6, as.integer(Sys.getenv("JOINTASR_DATA_SETS", "1000"))), ]
cases <- Map(study$simulate_data, design$k, design$rate)
for_all <- function(work) {
  for (case in cases) {
    for (model in c("ER", "ARD")) {
      work(case, model)
    }
  }
}
ours <- seconds(for_all(function(case, model) compute_joint_unc(study$fit_data(case, model))))
theirs <- seconds(for_all(function(case, model) {
  castor_fit(case$phy, as.integer(case$data[[2]]), case$k, model)
}))
report(
  paste(format(2 * length(cases), big.mark = ","), "fits of the study, with 1,000 draws each"),
  ours, "castor, fits alone", theirs, 0.5
)

path <- file.path(Sys.getenv("JOINTASR_PRESETS"), "ebov1610.trees")
reading <- seconds(trees <- read.nexus(path))
states <- castor::simulate_mk_model(
  trees[[1]], matrix(c(-1, 1, 1, -1), 2) * 60 / sum(trees[[1]]$edge.length)
)$tip_states
names(states) <- trees[[1]]$tip.label
theirs <- reading +
  seconds(
    for (i in seq_along(trees)) {
      castor_fit(trees[[i]], states, 2, "ER")
    }
  )
ours <- seconds(reconstruct_across_trees(path, states - 1, burnin = 0))
report(
  "A binary trait over the 1,000 trees of `ebov1610`", ours, "`ape::read.nexus` and castor", theirs,
  10
)
report(
  "The same with shared rates",
  seconds(reconstruct_across_trees(path, states - 1, burnin = 0, rates = "shared"))
)
