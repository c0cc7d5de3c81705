test_that("scores, claims and levels match brute force", {
  case <- read_case("polymorphic")
  fit <- case_fit("polymorphic", root = c(0.6, 0.3, 0.1))
  tips <- t(vapply(
    strsplit(case$data$state, "&"), function(x) as.numeric(fit$states %in% x), numeric(3)
  ))
  naive <- naive_histories(case$phy, tips, case$q, c(0.6, 0.3, 0.1))
  probability <- exp(naive$lnlik - naive$loglik)

  scored <- as_histories(naive$states, fit)
  expect_equal(scored$lnliks, naive$lnlik)
  expect_equal(unname(as.matrix(scored)), naive$states)
  expect_equal(scored$weight, rep(1 / 2187, 2187))
  expect_equal(scored$mass, 1)
  expect_equal(scored[c(5, 5)]$mass, probability[5])
  expect_equal(as_histories(fit$states[naive$states[7, ]], fit)$lnliks, naive$lnlik[7])

  holds <- naive$states[, 1] == 2 & naive$states[, 4] != 2
  expect_equal(claim_probability(fit, c("9" = "B", "12" = "A&C")), sum(probability[holds]))
  expect_equal(claim_probability(fit, c(b = "A")) + claim_probability(fit, c(b = "C")), 1)
  expect_equal(claim_probability(fit, c(b = "B"), log = TRUE), -Inf)
  expect_refusal(claim_probability(fit, c("99" = "A")), "argument", "9 to 15")
  expect_refusal(claim_probability(fit, c("9" = "Z")), "argument", "\"Z\"")

  levels <- vapply(probability[1:20], function(p) sum(probability[probability > p * (1 + 1e-9)]), 0)
  expect_equal(credible_level(fit, scored[1:20]), structure(levels, standard_error = rep(0, 20)))
  expect_equal(summary(fit)$entropy, -sum(probability * log(probability)))
})

test_that("a set has corHMM's fields", {
  fit <- case_fit("missing_na")
  set.seed(1)
  drawn <- compute_joint_ci(fit, batch_size = 300, max_samples = 1000)
  expect_equal(sum(drawn$count), 1200)
  expect_equal(drawn$weight, drawn$count / 1200)
  expect_equal(anyDuplicated(drawn$state_df), 0)
  expect_named(drawn$state_df, as.character(9:15))
  expect_named(drawn$tip_state_df, fit$phy$tip.label)
  expect_identical(drawn[["lnliks"]], vapply(drawn$sampled_joints, `[[`, 0, "lnlik"))
  expect_equal(drawn$sampled_joints[[2]]$anc.states, unname(as.matrix(drawn)[2, ]))
  expect_equal(as_histories(drawn$best_joint$lik.anc.states, fit)$lnliks, drawn$best_lnlik)
  expect_equal(drawn$probability, exp(drawn$lnliks - fit$loglik))
  expect_named(as.list(drawn), names(drawn))
  expect_equal(nrow(as.data.frame(drawn)), 7 * length(drawn))
  expect_output(str(drawn), "histories with the fields")

  # An unknown tip takes the state that is most probable given its parent.
  edge <- which(fit$phy$edge[, 2] == 2)
  likeliest <- max.col(naive_transition(fit$Q, fit$phy$edge.length[edge]))
  expect_equal(drawn$tip_state_df$b, likeliest[drawn$state_df[[fit$phy$edge[edge, 1] - 8]]])
})

test_that("tied histories are counted apart", {
  set.seed(1)
  drawn <- compute_joint_unc(case_fit("tied_best"))
  expect_equal(sum(drawn$lnliks > drawn$best_lnlik - 1e-9), 2)
})

test_that("only improbable histories are outliers", {
  fit <- outbreak_fit("porin")
  draw <- function(...) withr::with_seed(1, compute_joint_unc(fit, max_samples = 5e4, ...))
  all <- draw()
  kept <- draw(remove_outliers = TRUE)
  expect_lt(length(kept), length(all))
  expect_equal(sort(kept$lnliks, TRUE), sort(all$lnliks, TRUE)[seq_along(kept$lnliks)])
  expect_equal(sum(kept$weight), 1)
})

test_that("impossible histories are scored as zero and never kept from draws", {
  fit <- case_fit("zero_inner")
  set.seed(1)
  expect_message(drawn <- compute_joint_unc(fit, p_method = "marginal"), "impossible draws")
  expect_true(all(is.finite(drawn$lnliks)))
  expect_equal(as_histories(rep_len(1:3, 7), fit)$probability, 0)
})

test_that("an enumeration that would be too long is refused with advice", {
  fit <- outbreak_fit()
  expect_refusal(
    enumerate_histories(fit, delta = 30, max_histories = 1000), "limit", "compute_joint_unc()"
  )
  expect_refusal(
    enumerate_histories(fit, mass = 0.99, max_histories = 1000), "limit", "limit is 1000"
  )
  expect_refusal(enumerate_histories(fit, delta = 1, n = 5), "argument", "only one")
  listed <- enumerate_histories(fit, n = 50)
  expect_equal(listed$weight, listed$probability / listed$mass)
  withr::local_options(jointasr.max_memory = 1e4)
  expect_refusal(listed$state_df, "limit", "jointasr.max_memory")
})

test_that("summaries and figures say how sure to be", {
  fit <- outbreak_fit()
  listed <- enumerate_histories(fit, n = 50)
  result <- summary(listed)
  nodes <- as.data.frame(fit)
  expect_equal(result$disagreements$node, nodes$node[nodes$joint != nodes$marginal])
  expect_output(print(result), "holds a probability of.*best history has probability.*entropy")
  expect_output(print(listed), "50 histories")
  expect_identical(
    format_from_log(c(-1000 * log(10), log(0.25), -Inf)), c("1.00e-1000", "0.25", "0")
  )
  expect_draws(plot(fit))
  expect_draws({
    plot(listed, history = 3, clade = c("iso001", "iso030"))
    ape::nodelabels(node = 121)
  })
})
