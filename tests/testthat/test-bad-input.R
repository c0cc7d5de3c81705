case <- read_case("clean3")

with_tree <- function(field, value) {
  case$phy[[field]] <- value
  fit_markov(case$phy, case$data, Q = case$q)
}

with_edge <- function(row, column, node) {
  with_tree("edge", replace(case$phy$edge, cbind(row, column), node))
}

test_that("a malformed tree is refused with its cause", {
  expect_refusal(fit_markov(list(), case$data), "tree", "class phylo")
  expect_refusal(with_tree("edge", NULL), "tree", "`edge`")
  expect_refusal(with_tree("Nnode", 3), "tree", "`Nnode` 3")
  expect_refusal(with_tree("edge.length", 1:3), "tree", "one number for each edge")
  expect_refusal(
    with_tree("edge.length", replace(case$phy$edge.length, 3, NaN)), "tree", "NaN above \"a\""
  )
  expect_refusal(with_tree("edge.length", 0 * case$phy$edge.length), "tree", "zero")
  expect_refusal(with_edge(3, 2, 99L), "tree", "node 99")
  expect_refusal(with_edge(3, 2, 2L), "tree", "node 2 has two parents")
  expect_refusal(with_edge(3, 1, 2L), "tree", "tip 2 has a child")
  expect_refusal(with_edge(1, 1, 11L), "tree", "cycle")
})

test_that("no edit of the edges crashes", {
  set.seed(1)
  outcomes <- replicate(
    300,
    tryCatch(
      class(quietly(with_edge(sample(14, 2), sample(2, 2, TRUE), sample(c(-1:16, NA), 2)))),
      jointasr_error_tree = function(error) "refused"
    )
  )
  expect_setequal(outcomes, c("markov_fit", "refused"))
})

test_that("bad data are refused with their cause", {
  expect_refusal(fit_markov(case$phy, c(x = 1, y = 2)), "data", "No name in `data` matches")
  expect_refusal(fit_markov(case$phy, 1:8), "data", "named by tip")
  expect_refusal(fit_markov(case$phy, case$data, "colour"), "data", "not \"colour\"")
  expect_refusal(
    fit_markov(case$phy, data.frame(case$data[1], s = NA)), "data", "No tip has a known state"
  )
  expect_refusal(fit_markov(case$phy, case$data, states = c("A", "B")), "data", "\"C\"")
  mixed <- transform(case$data, state = replace(state, 1, "a"))
  expect_refusal(fit_markov(case$phy, mixed), "data", "letter case")
  expect_length(quietly(fit_markov(case$phy, mixed, states = c("a", "A", "B", "C")))$states, 4)
  expect_refusal(fit_markov("nowhere.nwk", case$data), "file", "nowhere.nwk")
  expect_refusal(fit_markov(case$table, case$data), "file", "line 1")
})

test_that("a bad model is refused with its cause", {
  fit <- function(...) fit_markov(case$phy, case$data, ...)
  expect_refusal(fit(Q = abs(case$q)), "model", "row 1 sums to 1.4")
  expect_refusal(fit(Q = -case$q), "model", "negative rate")
  expect_refusal(fit(Q = replace(case$q, 2, NaN)), "model", "missing")
  expect_refusal(fit(Q = matrix(c(-1, 1, 1, -1), 2)), "model", "2 rows")
  expect_refusal(fit(model = abs(case$q)), "model", "use `Q`")
  expect_refusal(fit(model = "GTR"), "argument", "\"GTR\"")
  expect_refusal(fit(Q = 0 * case$q), "impossible", "impossible under the model")
  expect_refusal(fit(irreversible = TRUE, root = "stationary"), "root", "`root`")
  expect_refusal(fit(root = c(1, 1)), "root", "`root`")
  expect_refusal(fit(modle = "ER"), "argument", "modle")
})

test_that("the user's text stays text", {
  name <- "100%s%n {stop('x')} \\1"
  expect_refusal(with_tree("tip.label", rep(name, 8)), "tree", "100%s%n {stop('x')}")
  path <- withr::local_tempfile(pattern = "100%s%n", lines = "(a:1,b:%s%n);")
  expect_refusal(fit_markov(path, case$data), "file", "\"%s%n\" is not a number")
  case$data$state[case$data$state == "A"] <- name
  fit <- fit_markov(case$phy, case$data)
  expect_output(print(fit), name, fixed = TRUE)
  expect_equal(claim_probability(fit, c("9" = name)), marginal_states(fit)[1, name])
})

test_that("an edited object gives an error, not a crash", {
  fit <- case_fit("clean3")
  edits <- list(
    list(Q = diag(2)), list(Q = -fit$Q), list(root_prior = NA_real_), list(states = "A"),
    list(evidence = list(tip_pattern = rep(99L, 8))), list(evidence = NULL),
    list(format_version = 99)
  )
  for (edit in edits) {
    expect_error(marginal_states(utils::modifyList(fit, edit)), class = "jointasr_error_damaged")
  }
  histories <- unclass(enumerate_histories(fit, n = 5))
  for (edit in list(
    list(store = rev(histories$store)), list(ends = 1:5 * 100), list(best = rep(9L, 7))
  )) {
    edited <- structure(utils::modifyList(histories, edit), class = "histories")
    expect_error(as.matrix(edited), class = "jointasr_error_damaged")
  }
})

test_that("work past the memory limit is refused", {
  fit <- outbreak_fit("ward")
  drawn <- withr::with_seed(1, compute_joint_unc(fit))
  trees <- ccd(system.file("extdata", "outbreak.trees.gz", package = "jointasr"))
  withr::local_options(jointasr.max_memory = 1e6)
  too_large <- alist(
    stochastic_maps(fit, 1e9, drawn), simulate(fit, 1e9), drawn[rep(1:100, 1e4)],
    enumerate_histories(fit, n = 1e9, max_histories = 2e9), history_distances(drawn),
    uncertain_regions(fit, 1e-12, 1e6), sample_trees(trees, 1e9), sample_rates(fit, 1e9)
  )
  for (call in too_large) {
    expect_refusal(eval(call), "limit", "jointasr.max_memory")
  }
})
