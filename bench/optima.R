# How often the default fit comes within 0.01 of the best of 50 random starts, on 200 data sets.

source("bench/common.R")

shortfall <- function(seed, kind) {
  set.seed(seed)
  phy <- rphylo(sample(c(60, 120, 250), 1), 1, 0)
  arguments <- list(
    model = "ARD", root = sample(c("flat", "stationary", "fitzjohn"), 1),
    rate_classes = 1 + (kind == "hidden")
  )
  tips <- function(n) {
    data.frame(
      tip = phy$tip.label, x = rep_len(0:1, Ntip(phy)), y = rep_len(c(0, 0, 1, 1), Ntip(phy))
    )[1:n]
  }
  fit <- function(data, ...) quietly(do.call(fit_markov, c(list(phy, data), arguments, list(...))))
  shape <- fit(tips(if (kind == "hidden") 2 else 3), n_starts = 1, max_steps = 1)
  n_rates <- max(shape$index)
  q <- matrix(c(0, exp(stats::runif(n_rates, log(0.03), log(1))))[shape$index + 1], 4)
  diag(q) <- -rowSums(q)
  repeat {
    states <- castor::simulate_mk_model(phy, q)$tip_states - 1
    data <- data.frame(tip = phy$tip.label, x = states %% 2, y = states %/% 2)[
      if (kind == "hidden") 1:2 else 1:3
    ]
    if (all(vapply(data[-1], function(x) min(sum(x), sum(1 - x)) >= 3, NA))) break
  }
  random <- replicate(
    50, fit(data, start = exp(stats::runif(n_rates, log(0.005), log(20))), n_starts = 0)$loglik
  )
  start <- Sys.time()
  default <- fit(data)
  c(
    gap = max(random) - default$loglik, starts = default$n_starts,
    seconds = as.numeric(Sys.time() - start)
  )
}

first_seed <- as.integer(Sys.getenv("JOINTASR_SEED", "0"))
for (kind in c("hidden", "correlated")) {
  results <- vapply(first_seed + 1:100, shortfall, numeric(3), kind)
  cat(sprintf(
    "%s: within 0.01 in %d of 100; worst gap %.2f; %.0f starts and %s on average\n", kind,
    sum(results["gap", ] <= 0.01), max(results["gap", ]), mean(results["starts", ]),
    show_time(mean(results["seconds", ]))
  ))
}
