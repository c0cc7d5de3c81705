# The Klebsiella study and the screen of genotypes, with the screen's error rates and power.

source("bench/common.R")
source(system.file("scripts", "case-study.R", package = "jointasr"))

kleb <- klebsiella()
phy <- kleb$phy
phenotype <- kleb$data[c("isolate", "blbli")]
set.seed(1)

memory <- in_fork(run_study(shared_file("klebsiella")))$megabytes
ours <- seconds(run_study(shared_file("klebsiella")))
theirs <- if (installed("corHMM")) {
  seconds(corHMM::corHMM(
    phy, phenotype, 1, model = "ER", node.states = "joint", root.p = "maddfitz", upper.bound = 1e50,
    verbose = FALSE
  ))
} else {
  NA
}
report(
  "The study: 16 fits, 10,000 draws each, axes, events, all pairs", ours,
  "corHMM's fit of one trait", theirs, 1, sprintf("(%.0f MB)", memory)
)

# Distinct traits that vary, each evolved on its own with 2 to 60 expected changes.
independent_traits <- function(phy, n) {
  one_rate <- function(changes) {
    q <- matrix(c(-1, 1, 1, -1), 2, dimnames = list(0:1, 0:1)) * changes / sum(phy$edge.length)
    fit <- quietly(fit_markov(
      phy, stats::setNames(rep(0, Ntip(phy)), phy$tip.label), Q = q, root = c(0.9, 0.1)
    ))
    simulate(fit, ceiling(n / 12))$tip_states - 1L
  }
  traits <- do.call(rbind, lapply(exp(seq(log(2), log(60), length.out = 20)), one_rate))
  traits <- traits[!duplicated(traits) & rowSums(traits) %% ncol(traits) > 0, ]
  t(traits[sample(nrow(traits), n), ])
}

# A genotype that follows the phenotype's true history in `n_shared` of its origins, and is
# otherwise absent.
planted_cause <- function(phy, truth, n_shared) {
  state <- c(truth$tip_states, truth$histories) - 1
  gains <- which(state[phy$edge[, 1]] == 0 & state[phy$edge[, 2]] == 1)
  shared <- gains[sample.int(length(gains), min(n_shared, length(gains)))]
  own <- numeric(length(state))
  for (e in seq_len(nrow(phy$edge))) {
    own[phy$edge[e, 2]] <- state[phy$edge[e, 2]] * (own[phy$edge[e, 1]] == 1 || e %in% shared)
  }
  own[seq_len(Ntip(phy))]
}

model <- quietly(fit_markov(phy, phenotype, root = c(1, 0)))
# A timing repeats as often as it has time for, so what follows one needs a seed of its own.
set.seed(2)
genotypes <- independent_traits(phy, 10000)
truth <- simulate(model)
genotypes[, 1] <- planted_cause(phy, truth, 12)
castor_loop <- 10 *
  seconds(
    for (j in 1:1000) {
      castor_fit(phy, genotypes[, j] + 1L, 2, "ER")
    }
  )
peer <- "castor, 10 × its time for 1,000:"
report(
  "Screen of 10,000 genotypes: the fits",
  seconds(screen_traits(phy, truth$data, genotypes, n_nulls = 1)), peer, castor_loop, 20
)
ours <- seconds(found <- screen_traits(phy, truth$data, genotypes))
report(
  "The same with p-values", ours, peer, castor_loop, 1,
  sprintf("(planted cause: p = %.1e, FDR %.3f)", found$p_value[1], found$fdr[1])
)

cat("\nCalled at 5%, of 200 phenotypes × 100 independent genotypes, and of planted causes\n")
set.seed(3)
calls <- replicate(200, {
  truth <- simulate(model)
  causes <- vapply(c(2, 3, 5), planted_cause, numeric(Ntip(phy)), phy = phy, truth = truth)
  # Each cause also arises in places of its own.
  traits <- cbind(
    genotypes[, sample(2:10000, 100)],
    pmax(causes, genotypes[, sample(which(colMeans(genotypes) < 0.2), 3)])
  )
  vapply(
    c("all", "best"),
    function(histories) {
      p <- quietly(screen_traits(
        phy, truth$data, traits, histories = histories, n_nulls = 2000
      ))$p_value
      c(mean(p[1:100] <= 0.05), (p[101:103] <= 0.05) %in% TRUE)
    },
    c(independent = 0, "2 shared gains" = 0, "3" = 0, "5" = 0)
  )
})
print(round(100 * t(rowMeans(calls, dims = 2)), 1))

cat("\nTen times the input\n")
time_events <- function(n_tips = 1000, n_draws = 1000, n_genotypes = 3) {
  tree <- simulated(n_tips, 2)
  fit <- fit_markov(tree$phy, tree$data)
  traits <- simulate(fit, 30 * n_genotypes)$data
  drawn <- compute_joint_unc(fit, max_samples = n_draws)
  others <- lapply(1 + seq_len(n_genotypes), function(j) {
    compute_joint_unc(fit_markov(tree$phy, traits, j))
  })
  c(
    count_events = seconds(count_events(drawn), 0.3),
    synchronous_events = seconds(synchronous_events(drawn, others), 0.3),
    event_distribution = seconds(event_distribution(fit), 0.3),
    screen_traits = seconds(screen_traits(tree$phy, fit, traits, n_nulls = 500), 0.3)
  )
}
base <- time_events()
print(round(
  cbind(
    seconds = base, tips = time_events(n_tips = 1e4) / base,
    histories = time_events(n_draws = 1e4) / base, genotypes = time_events(n_genotypes = 30) / base
  ),
  3
))
