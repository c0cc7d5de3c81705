# Shared by the benchmarks. Run them from the package's root: ./run bench [name]

suppressPackageStartupMessages({
  library(ape)
  library(jointasr)
})

options(cli.progress_show_after = Inf)

shared_file <- function(...) file.path(Sys.getenv("JOINTASR_DATA", "../shared/data"), ...)

installed <- function(package) suppressMessages(requireNamespace(package, quietly = TRUE))

quietly <- function(code) suppressWarnings(suppressMessages(code))

# The median time of runs that fill about `budget` seconds. A run longer than that stands alone.
seconds <- function(code, budget = 1.5) {
  code <- substitute(code)
  frame <- parent.frame()
  invisible(gc())
  times <- numeric()
  while (sum(times) < budget && length(times) < 200) {
    start <- Sys.time()
    quietly(eval(code, frame))
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  stats::median(times)
}

reset_peak <- function() writeLines("5", "/proc/self/clear_refs")

peak_megabytes <- function() {
  peak <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", peak)) / 1024
}

# Runs `code` in a fork. Gives its seconds and peak resident megabytes, or NULL if it passes
# `limit`.
in_fork <- function(code, limit = 600) {
  invisible(gc())
  job <- parallel::mcparallel({
    options(jointasr.threads = getOption("jointasr.threads", parallel::detectCores()))
    reset_peak()
    list(seconds = system.time(quietly(code))[["elapsed"]], megabytes = peak_megabytes())
  })
  result <- parallel::mccollect(job, wait = FALSE, timeout = limit)
  if (is.null(result)) {
    tools::pskill(job$pid, tools::SIGKILL)
    quietly(parallel::mccollect(job))
  }
  result[[1]]
}

show_time <- function(x) if (x < 1) paste(signif(1000 * x, 3), "ms") else paste(signif(x, 3), "s")

# One row of docs/performance.md. `goal` is how many times faster than the peer we mean to be.
report <- function(work, ours, peer = NULL, peer_time = NA, goal = NA, note = "") {
  ratio <- peer_time / ours
  times <- function(x) if (is.na(x)) "" else paste0(format(signif(x, 3), big.mark = ","), "×")
  cat(
    "|",
    paste(
      work, paste(show_time(ours), note),
      if (is.na(peer_time)) "" else paste(peer, show_time(peer_time)), times(ratio),
      paste(times(goal), if (isTRUE(ratio < goal)) "MISSED" else ""), sep = " | "
    ),
    "|\n"
  )
}

klebsiella <- function() {
  phy <- read.tree(shared_file("klebsiella", "tree.nwk"))
  data <- utils::read.csv(shared_file("klebsiella", "traits.csv"))
  list(phy = phy, data = data[match(phy$tip.label, data$isolate), ])
}

# A birth-only tree and a trait on it that leaves its state once in about `1 / changes` branches.
simulated <- function(n_tips, k, equal = TRUE, changes = 0.05, seed = 1) {
  set.seed(seed)
  phy <- castor::generate_random_tree(list(birth_rate_factor = 1), max_tips = n_tips)$tree
  q <- matrix(if (equal) 1 else stats::runif(k * k, 0.4, 1.6), k, k) *
    changes /
    mean(phy$edge.length) /
    (k - 1)
  diag(q) <- 0
  diag(q) <- -rowSums(q)
  states <- castor::simulate_mk_model(phy, q, root_probabilities = rep(1 / k, k))$tip_states
  list(phy = phy, states = states, data = data.frame(tip = phy$tip.label, state = states), k = k)
}

# A table of a trait with the states 1 to k, each left at `rate`. castor takes minutes to simulate
# hundreds of states.
equal_rates_trait <- function(phy, k, rate) {
  states <- as.character(seq_len(k))
  q <- (matrix(1, k, k, dimnames = list(states, states)) - k * diag(k)) * rate / (k - 1)
  simulate(fit_markov(phy, stats::setNames(rep(1, Ntip(phy)), phy$tip.label), Q = q))$data
}

castor_fit <- function(phy, states, k, model, ...) {
  castor::asr_mk_model(phy, states, Nstates = k, rate_model = model, root_prior = "flat", ...)
}
