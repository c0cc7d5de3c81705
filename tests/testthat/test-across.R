outbreak <- example_outbreak()
path <- system.file("extdata", "outbreak.trees.gz", package = "jointasr")

test_that("identical trees give the one-tree answer", {
  fit <- outbreak_fit(model = "ARD")
  for (rates in c("per_tree", "shared")) {
    found <- reconstruct_across_trees(
      rep(c(outbreak$phy), 3), outbreak$data, "phenotype", model = "ARD", rates = rates,
      tree = outbreak$phy
    )
    expect_equal(found$nodes$p_resistant, unname(marginal_states(fit)[, 2]), tolerance = 1e-5)
    expect_equal(found$nodes$doubt_tree, rep(0, 119))
    expect_equal(unlist(found$trees[3, names(coef(fit))]), coef(fit), tolerance = 1e-4)
    expect_equal(
      summary(found)$mean[1], summary(event_distribution(fit))[["mean"]], tolerance = 1e-5
    )
  }
})

mixed <- ape::read.tree(
  text = c(
    "(((a:1,b:1):1,c:2):1,(d:1,e:1):2);", "((a:2,(c:1,b:1):1):0.5,(e:1,d:2):1);",
    "((a:1,b:0.5,d:1):1,(c:1,e:1):1);", "(((a:0.2,b:1):1,c:2):1,(d:1,e:1):1);"
  )
)
states <- c(a = 1, b = 0, c = 1, d = 0, e = NA)

test_that("a mixed sample matches brute force", {
  q <- matrix(c(-0.2, 0.5, 0.2, -0.5), 2)
  # For one tree: its likelihood, the chance that an ancestor has the trait, whether it is a clade,
  # and one gain.
  naive <- function(phy, tips) {
    own <- states[phy$tip.label]
    all <- naive_histories(phy, outer(own, 0:1, function(a, b) as.numeric(is.na(a) | a == b)), q)
    p <- exp(all$lnlik - all$loglik)
    node <- ape::getMRCA(phy, tips)
    full <- cbind(matrix(own + 1, length(p), 5, byrow = TRUE), all$states)
    gains <- rowSums(full[, phy$edge[, 1]] == 1 & full[, phy$edge[, 2]] == 2, na.rm = TRUE)
    c(
      exp(all$loglik), sum(p[full[, node] == 2]), ape::is.monophyletic(phy, tips),
      sum(p[gains == 1])
    )
  }
  for (weights in c("equal", "likelihood")) {
    sets <- list(ab = c("a", "b"), bd = c("b", "d"), de = c("d", "e"))
    found <- quietly(reconstruct_across_trees(
      mixed, states, Q = q, burnin = 0, weights = weights, ancestors = sets, tree = mixed[[1]]
    ))
    for (i in seq_along(sets)) {
      each <- vapply(mixed, naive, numeric(4), sets[[i]])
      w <- if (weights == "equal") rep(0.25, 4) else each[1, ] / sum(each[1, ])
      mean <- sum(w * each[2, ])
      expected <- c(
        support = sum(w * each[3, ]), p_1 = sum(w * each[2, ] * each[3, ]) / sum(w * each[3, ]),
        ancestor_1 = mean, doubt_states = sum(w * 2 * each[2, ] * (1 - each[2, ])),
        doubt_tree = 2 * sum(w * (each[2, ] - mean)^2)
      )
      expect_equal(
        unlist(found$ancestors[i, names(expected)]), replace(expected, is.nan(expected), NA)
      )
    }
    expect_equal(unlist(found$nodes[found$nodes$node == 8, -1]), unlist(found$ancestors[1, -1]))
    expect_equal(
      found$events$probability[found$events$event == "gains" & found$events$n == 1],
      sum(w * each[4, ])
    )
    expect_equal(found$effective_trees, 1 / sum(w^2))
  }
})

test_that("shared rates are the best for all trees together", {
  trees <- ccd(path, burnin = 0.8)
  shared <- reconstruct_across_trees(trees, outbreak$data, "ward", rates = "shared")
  at <- function(rate) {
    mean(
      reconstruct_across_trees(
        trees, outbreak$data, "ward", Q = rate_matrix(1 - diag(4), rate, NULL)
      )$trees$loglik
    )
  }
  expect_equal(
    shared$trees$rate[1], stats::optimize(at, c(0.05, 2), maximum = TRUE, tol = 1e-6)$maximum,
    tolerance = 1e-4
  )
  expect_output(print(shared), "comes from the tree")
  expect_draws(plot(shared))
  expect_refusal(
    quietly(reconstruct_across_trees(ccd(path, rooted = FALSE), outbreak$data, "ward")), "tree",
    "rooted"
  )
})

test_that("the posterior of one and of two rates matches quadrature", {
  set.seed(1)
  for (model in c("ER", "ARD")) {
    fit <- outbreak_fit("plasmid", model = model)
    rates <- expect_silent(sample_rates(fit, 8000))
    centre <- log(rates$prior[["median"]])
    grid <- as.matrix(expand.grid(rep(list(centre + seq(-8, 5, 0.33)), length(coef(fit)))))
    fits <- apply(exp(grid), 1, function(own) {
      outbreak_fit("plasmid", Q = rate_matrix(fit$index, own, fit$states))
    })
    weight <- exp(
      vapply(fits, `[[`, 0, "loglik") - fit$loglik + rowSums(stats::dnorm(grid, centre, 2, TRUE))
    )
    weight <- weight / sum(weight)
    mean <- colSums(grid * weight)
    expect_lt(max(abs(colMeans(log(rates$draws)) - mean)), 0.06)
    expect_equal(
      unname(apply(log(rates$draws), 2, stats::sd)),
      unname(sqrt(colSums(grid^2 * weight) - mean^2)), tolerance = 0.08
    )
    likely <- weight > 1e-5
    expect_lt(
      max(abs(
        marginal_states(rates) -
          Reduce(`+`, Map(`*`, lapply(fits[likely], marginal_states), weight[likely]))
      )),
      0.015
    )
  }
})

test_that("the prior follows the tree's scale, and poor mixing is reported", {
  phy <- outbreak$phy
  phy$edge.length <- phy$edge.length / 1024
  draw <- function(phy, ...) {
    withr::with_seed(1, sample_rates(fit_markov(phy, outbreak$data, "porin"), ...))
  }
  expect_equal(
    summary(draw(phy))$median, 1024 * summary(draw(outbreak$phy))$median, tolerance = 0.05
  )
  expect_warning(draw(phy, n = 32), "not mixed")
  stuck <- mixing(c(stats::rnorm(200), stats::rnorm(200, 3)), rep(1:2, each = 200))
  expect_true(stuck[["r_hat"]] > 1.3 && stuck[["ess"]] < 20)
  expect_equal(
    withr::with_seed(1, mixing(stats::arima.sim(list(ar = 0.5), 4e4), rep(1:4, each = 1e4)))[[
      "ess"
    ]],
    4e4 / 3,
    tolerance = 0.1
  )
})

test_that("histories over the rates give events, and refuse what needs one Q", {
  set.seed(1)
  rates <- sample_rates(outbreak_fit(model = "ARD"), 400)
  drawn <- compute_joint_unc(rates, max_samples = 8000)
  expect_lt(max(abs(state_frequencies(unclass(drawn)) - marginal_states(rates))), 0.025)
  each <- apply(rates$draws, 1, function(own) {
    as_histories(
      drawn[1], outbreak_fit(Q = rate_matrix(rates$fit$index, own, rates$fit$states))
    )$probability
  })
  expect_equal(drawn$probability[1], mean(each))
  expect_equal(c(credible_level(rates, drawn[which.max(drawn$probability)], n_draws = 500)), 0)
  expect_output(print(summary(count_events(drawn))), "All histories")
  expect_true(all(is.na(summary(synchronous_events(drawn, outbreak_fit("porin")))$expected)))
  expect_output(print(summary(drawn)), "means over 400 draws")
  expect_output(print(drawn), "most probable in the set")
  expect_output(print(rates), "r_hat")
  expect_draws(plot(rates))
  expect_draws(plot(drawn))
  for (call in expression(
    best_history(rates), enumerate_histories(rates), event_distribution(rates), drawn$lnliks,
    find_axes(drawn)
  )) {
    expect_refusal(eval(call), "model", "needs one fixed Q")
  }
})

test_that("worker processes give the same results, on one thread each", {
  skip_if_not_installed("future")
  skip_on_cran()
  work <- function() {
    set.seed(1)
    list(
      reconstruct_across_trees(path, outbreak$data, "phenotype", weights = "likelihood"),
      screen_traits(outbreak$phy, outbreak$data[c(1, 4)], outbreak$data[-(2:4)], n_nulls = 3000),
      map_replicates(1:5, function(i, fit) compute_joint_unc(fit)$count, outbreak_fit()),
      stats::runif(1)
    )
  }
  here <- quietly(work())
  former <- future::plan("multisession", workers = 2)
  withr::defer(future::plan(former))
  expect_identical(quietly(work()), here)
  seen <- do.call(
    rbind, map_replicates(1:4, function(i) c(Sys.getpid(), getOption("jointasr.threads")))
  )
  expect_true(all(seen[, 1] != Sys.getpid() & seen[, 2] == 1))
  expect_refusal(map_replicates(1:2, function(i) fit_markov(i, i)), "tree", "class phylo")
  dies <- function(i) if (i == 3) tools::pskill(Sys.getpid(), tools::SIGKILL) else i
  expect_refusal(
    suppressWarnings(map_replicates(1:6, dies)), "worker", "chunk 3 of 6 (items 3 to 3)"
  )
})
