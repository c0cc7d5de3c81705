# corHMM's models, stochastic maps and many states; then how often the default fit finds the peak.

source("bench/common.R")

cases <- readRDS(shared_file("corhmm", "cases.rds"))
fit_all <- function(fitter, ...) {
  for (case in cases) {
    do.call(fitter, c(list(case$phy, case$data, verbose = FALSE, ...), case$args))
  }
}
ours <- seconds(fit_all(fit_corhmm))
if (installed("corHMM")) {
  set.seed(1)
  work <- "Fitting the 13 models (80 tips)"
  report(work, ours, "corHMM, 2 starts", seconds(fit_all(corHMM::corHMM, nstarts = 2)), 200)
  report(
    work, ours, "corHMM, `use_RTMB`",
    seconds(fit_all(corHMM::corHMM, nstarts = 2, use_RTMB = TRUE)), 20
  )
}

hidden_q <- function(rates) {
  index <- matrix(c(0, 1, 5, 0, 2, 0, 0, 5, 6, 0, 0, 3, 0, 6, 4, 0), 4)
  q <- matrix(c(0, rates)[index + 1], 4)
  diag(q) <- -rowSums(q)
  list(index = index, q = q)
}

phy <- simulated(1e4, 2)$phy
model <- hidden_q(c(0.4, 0.5, 0.02, 0.03, 0.05, 0.04))
states <- (castor::simulate_mk_model(phy, model$q)$tip_states - 1) %% 2
ours <- seconds(
  fit <- fit_markov(phy, stats::setNames(states, phy$tip.label), model = "ARD", rate_classes = 2)
)
priors <- cbind(1 - states, states, 1 - states, states) / 2
theirs <- seconds(peer <- castor_fit(phy, NULL, 4, model$index, tip_priors = priors))
at_peer <- fit_markov(
  phy, stats::setNames(states, phy$tip.label), rate_classes = 2, Q = unname(peer$transition_matrix)
)
report(
  "Hidden rates, 2 × 2 states, 10,000 tips", ours, "castor", theirs, 10,
  sprintf("(log-likelihood higher by %.2f)", fit$loglik - at_peer$loglik)
)

kleb <- klebsiella()
fit <- quietly(fit_markov(kleb$phy, kleb$data, "blbli"))
trait <- stats::setNames(as.character(kleb$data$blbli), kleb$data$isolate)
theirs <- 50 *
  seconds(phytools::make.simmap(kleb$phy, trait, Q = fit$Q, nsim = 20, message = FALSE))
report(
  "1,000 maps: Klebsiella", seconds(stochastic_maps(fit, 1000)), "phytools, 50 × its time for 20:",
  theirs, 500
)

many <- simulated(1e4, 2)
many$data <- equal_rates_trait(many$phy, 300, 0.2 / mean(many$phy$edge.length))
folder <- tempfile()
dir.create(folder)
write.tree(many$phy, file.path(folder, "tree.nwk"))
utils::write.csv(many$data, file.path(folder, "traits.csv"), row.names = FALSE)
for (name in c("ER", "F81")) {
  ours <- seconds({
    fit <- fit_markov(file.path(folder, "tree.nwk"), file.path(folder, "traits.csv"), model = name)
    marginal_states(fit)
    best_history(fit)
  })
  theirs <- NA
  limit <- ceiling(60 * ours)
  if (nzchar(Sys.which("pastml"))) {
    arguments <- c(
      "-t", file.path(folder, "tree.nwk"), "-d", file.path(folder, "traits.csv"), "-s", ",",
      "--work_dir", folder, "--prediction_method", "JOINT", "-m", if (name == "ER") "JC" else name,
      "--threads", 2
    )
    theirs <- seconds(status <- system2("pastml", arguments, FALSE, FALSE, timeout = limit), 0.01)
    stopifnot(status %in% c(0, 124))
  }
  peer <- if (isTRUE(theirs >= limit)) "PastML, stopped after" else "PastML"
  report(paste0("300 states, ", name, ", 10,000 tips"), ours, peer, theirs, 50)
}
