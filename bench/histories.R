# Fitting, drawing and listing histories, beside castor, corHMM and plain R.

source("bench/common.R")

main_job <- function(phy, data, ...) {
  fit <- fit_markov(phy, data, ...)
  marginal_states(fit)
  best_history(fit)
  fit
}

compare_fit <- function(work, case, model, goal = 20, note = "") {
  ours <- seconds(fit <- main_job(case$phy, case$data, model = model))
  theirs <- seconds(peer <- castor_fit(case$phy, case$states, case$k, model))
  # castor's own log-likelihood is approximate, so score its rates with ours.
  at_peer <- quietly(fit_markov(case$phy, case$data, Q = unname(peer$transition_matrix)))
  stopifnot(fit$converged, fit$loglik > at_peer$loglik - 1e-6)
  report(work, ours, "castor", theirs, goal, note)
  invisible(theirs)
}

compare_fit(
  "Fit, marginals, best history: 100,000 tips, 2 states, ARD", simulated(1e5, 2, FALSE), "ARD"
)
compare_fit("The same: 10,000 tips, 4 states, ARD", simulated(1e4, 4, FALSE), "ARD")
compare_fit("The same: 10,000 tips, 20 states, ER", simulated(1e4, 20), "ER")

kleb <- klebsiella()
trait <- kleb$data[c("isolate", "blbli")]
compare_fit(
  "The same: Klebsiella", list(phy = kleb$phy, data = trait, states = trait$blbli + 1L, k = 2),
  "ER", 2
)

hiv <- read.tree(shared_file("pathogens", "hiv1c", "tree.nwk"))
regions <- utils::read.csv(shared_file("pathogens", "hiv1c", "traits.csv"))[c("tip", "region")]
ours <- seconds(fit <- main_job(hiv, regions, model = "ARD"))
stopifnot(fit$converged)
known <- outer(regions$region[match(hiv$tip.label, regions$tip)], fit$states, function(a, b) {
  a == b | a == ""
})
limit <- 35 * ours
peer <- in_fork(castor_fit(hiv, NULL, 11, "ARD", tip_priors = known / rowSums(known)), limit)
report(
  "The same: HIV-1C regions, ARD, 110 rates", ours,
  if (is.null(peer)) "castor, stopped after" else "castor",
  if (is.null(peer)) limit else peer$seconds, 30
)

# Draws only, for two states and equal rates, with each node's draws as one vector.
plain_r_sampler <- function(phy, states, rate, n) {
  edge <- reorder(phy, "postorder")
  change <- (1 - exp(-2 * rate * edge$edge.length)) / 2
  edge <- edge$edge
  below <- rbind(diag(2)[states, ], matrix(1, phy$Nnode, 2))
  for (e in seq_along(change)) {
    message <- below[edge[e, 2], ] * (1 - change[e]) + below[edge[e, 2], 2:1] * change[e]
    below[edge[e, 1], ] <- below[edge[e, 1], ] * message / sum(message)
  }
  drawn <- matrix(1L, n, phy$Nnode)
  drawn[, 1] <- sample.int(2, n, replace = TRUE, prob = below[Ntip(phy) + 1, ])
  for (e in rev(which(edge[, 2] > Ntip(phy)))) {
    second <- c(change[e], 1 - change[e]) * below[edge[e, 2], 2]
    second <- second / (second + c(1 - change[e], change[e]) * below[edge[e, 2], 1])
    drawn[, edge[e, 2] - Ntip(phy)] <- 1L +
      (stats::runif(n) < second[drawn[, edge[e, 1] - Ntip(phy)]])
  }
  drawn
}

fit <- quietly(fit_markov(kleb$phy, trait, root = "fitzjohn"))
stopifnot(length(compute_joint_unc(fit, max_samples = 11000)) >= 1e4)
ours <- seconds(compute_joint_unc(fit, max_samples = 11000))
plain <- seconds(plain_r_sampler(kleb$phy, trait$blbli + 1L, coef(fit), 1e4))
work <- "10,000 scored, distinct histories (11,000 draws): Klebsiella"
report(work, ours, "plain R, 10,000 draws", plain, 5)
if (installed("corHMM")) {
  theirs <- readRDS(shared_file("klebsiella", "corhmm_fit.rds"))
  report(
    work, ours, "corHMM, 10 × its time for 1,000:", 10 * seconds(corHMM::compute_joint_ci(theirs)),
    1e4
  )
}
report(
  "The top 100,000 histories: Klebsiella", seconds(enumerate_histories(fit, n = 1e5)),
  "plain R, 10,000 draws", plain, 1 / 3
)
refusal <- function(...) {
  seconds(stopifnot(inherits(try(enumerate_histories(fit, ...), TRUE), "try-error")))
}
report("Refusing `mass = 0.95`: Klebsiella", refusal(mass = 0.95))
report("Refusing `delta = 20`: Klebsiella", refusal(delta = 20))

million <- simulated(1e6, 2)
peak <- function(code) sprintf("(%.0f MB)", in_fork(code)$megabytes)
memory <- peak(main_job(million$phy, million$data))
fit <- fit_markov(million$phy, million$data)
draw_memory <- peak(compute_joint_unc(fit))
theirs <- compare_fit(
  "Fit, marginals, best history: 1,000,000 tips, 2 states, ER", million, "ER", note = memory
)
report(
  "1,000 histories: those 1,000,000 tips", seconds(compute_joint_unc(fit)), "castor's fit", theirs,
  10, draw_memory
)
