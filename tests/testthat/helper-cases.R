quietly <- function(code) suppressWarnings(suppressMessages(code))

read_case <- function(name) {
  path <- function(file) test_path("cases", name, file)
  case <- list(tree = path("tree.nwk"), table = path("traits.csv"))
  case$phy <- ape::read.tree(case$tree)
  case$data <- utils::read.csv(case$table, colClasses = "character")
  if (file.exists(path("expected.json"))) {
    case$expected <- jsonlite::fromJSON(path("expected.json"))
    case$q <- case$expected$Q_rows_from
    dimnames(case$q) <- list(case$expected$states, case$expected$states)
  }
  case
}

case_fit <- function(name, ...) {
  case <- read_case(name)
  quietly(fit_markov(case$phy, case$data, Q = case$q, ...))
}

outbreak_fit <- function(trait = "phenotype", ...) {
  outbreak <- example_outbreak()
  fit_markov(outbreak$phy, outbreak$data, trait, ...)
}

# An error of the given kind whose message holds `text` as it is.
expect_refusal <- function(code, kind, text) {
  error <- expect_error(code, class = paste0("jointasr_error_", kind))
  expect_s3_class(error, "jointasr_error")
  expect_match(conditionMessage(error), text, fixed = TRUE)
}

# Draws on a device that is thrown away, and fails if nothing was drawn.
expect_draws <- function(code) {
  grDevices::pdf(NULL, width = 11, height = 9)
  on.exit(grDevices::dev.off())
  grDevices::dev.control("enable")
  expect_silent(code)
  expect_gt(length(grDevices::recordPlot()[[1]]), 3)
}

# exp(q t), by a series in small steps.
naive_transition <- function(q, t) {
  step <- q * t / 2^12
  term <- total <- diag(nrow(q))
  for (n in 1:12) {
    term <- term %*% step / n
    total <- total + term
  }
  for (n in 1:12) {
    total <- total %*% total
  }
  total
}

# Every history with log P(history, data). `tips` is a matrix of tips x states.
naive_histories <- function(phy, tips, q, prior = rep(1 / nrow(q), nrow(q))) {
  n <- nrow(tips)
  states <- as.matrix(expand.grid(rep(list(seq_len(nrow(q))), phy$Nnode)))
  lnlik <- log(prior[states[, 1]])
  for (edge in seq_len(nrow(phy$edge))) {
    p <- naive_transition(q, phy$edge.length[edge])
    from <- states[, phy$edge[edge, 1] - n]
    child <- phy$edge[edge, 2]
    lnlik <- lnlik +
      log(if (child > n) p[cbind(from, states[, child - n])] else (p %*% tips[child, ])[from])
  }
  list(states = unname(states), lnlik = unname(lnlik), loglik = log(sum(exp(lnlik))))
}
