cases <- readRDS(data_file("corhmm", "cases.rds"))

fit_case <- function(case, ...) {
  suppressWarnings(do.call(fit_corhmm, c(list(case$phy, case$data), case$args, list(...))))
}

for (name in names(cases)) {
  case <- cases[[name]]
  test_that(paste("the model", name, "matches corHMM"), {
    ours <- fit_case(case, p = case$p)
    theirs <- case$marginal
    expect_named(ours, names(theirs))
    expect_within(ours$loglik, theirs$loglik, 1e-8)
    expect_within(ours$states, theirs$states, 1e-8)
    expect_identical(dimnames(ours$states), dimnames(theirs$states))
    same <- c(
      "AIC", "AICc", "rate.cat", "solution", "data", "tip.states", "collapse", "root.p", "phy"
    )
    expect_equal(unclass(ours)[same], unclass(theirs)[same])
    expect_equal(unname(ours$index.mat), unname(theirs$index.mat))
    expect_equal(ours$data.legend, theirs$data.legend, ignore_attr = TRUE)
    expect_equal(ours$args.list[c("p", "phy", "liks")], theirs$args.list[c("p", "phy", "liks")])

    joint <- fit_case(case, p = case$p, node.states = "joint")
    scored <- as_histories(rbind(joint$states, case$joint$states), ours)
    expect_within(scored$lnliks[1], scored$lnliks[2], 1e-8)
    expect_gt(fit_case(case)$loglik, case$ml_loglik - 1e-4)

    for (stored in list(theirs, case$joint, ours)) {
      drawn <- compute_joint_unc(stored)
      expect_within(c(drawn$fit$loglik, drawn$best_lnlik), c(theirs$loglik, scored$lnliks[1]), 1e-8)
    }
  })
}

test_that("corHMM's own functions run on our objects", {
  skip_if_not_installed("corHMM")
  withr::local_package("ape")
  case <- cases$ard_yang
  states <- c("leaf", "insect", "fruit")
  expect_warning(
    fit <- fit_markov(case$phy, case$data, model = "ARD", root = "stationary", states = states),
    "not identified"
  )
  for (ours in list(fit_case(cases$hidden_er), fit_case(case), as_corhmm(fit))) {
    expect_output(print(ours), "Legend")
    again <- corHMM::ancRECON(
      ours$phy[c("edge", "edge.length", "Nnode", "tip.label")] |> structure(class = "phylo"),
      ours$data, exp(coef(ours)), "marginal", ours$rate.cat, rate.mat = ours$index.mat,
      root.p = ours$root.p
    )
    expect_within(again$lik.anc.states, ours$states, 1e-6)
    expect_length(
      corHMM::makeSimmap(ours$phy, ours$data, ours$solution, ours$rate.cat, nSim = 2), 2
    )
    expect_equal(corHMM::getModelTable(list(ours, ours))$lnLik, rep(ours$loglik, 2))
    withr::with_pdf(NULL, expect_no_error(corHMM::plotMKmodel(ours)))
  }
  expect_equal(
    corHMM::compute_joint_ci(ours, 5, 5)$best_joint$lik.anc.states,
    best_history(fit)$best_joint$lik.anc.states
  )
})

test_that("the options that the stored cases lack match corHMM's", {
  skip_if_not_installed("corHMM")
  withr::local_package("ape")
  compare <- function(case, ..., fields = c("loglik", "AIC", "solution", "states", "tip.states")) {
    arguments <- utils::modifyList(
      c(list(case$phy, case$data, p = case$p, verbose = FALSE), case$args), list(...)
    )
    expect_equal(
      unclass(do.call(fit_corhmm, arguments))[fields],
      unclass(suppressMessages(do.call(corHMM::corHMM, arguments)))[fields], tolerance = 1e-7
    )
  }
  compare(cases$ard_yang, node.states = "scaled")
  compare(cases$ambiguous, get.tip.states = TRUE)
  compare(cases$hidden_ard, tip.fog = c(0.02, 0.05))
  compare(cases$two_characters, model = "SYM", p = 1:4 / 10)
  compare(cases$hidden_er, rate.cat = 3, p = 9:1 / 20)
  unseen <- cases$two_characters
  unseen$data[unseen$data[[2]] == 1, 3] <- 1
  compare(unseen, p = 1:4 / 10)
  compare(unseen, collapse = FALSE)
})
