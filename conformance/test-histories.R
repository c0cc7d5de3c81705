test_that("every Klebsiella trait has its exact values", {
  expected <- klebsiella_expected()
  for (row in split(expected, expected$trait)) {
    expect_within(coef(klebsiella_fit(row$trait)) / row$rate, 1, 1e-3)
    fit <- klebsiella_fit(row$trait, row$rate)
    near <- enumerate_histories(fit, delta = 2)
    found <- c(
      fit$loglik, near$best_lnlik, near$probability[1], length(near), near$mass,
      summary(fit)$entropy
    )
    columns <- c("loglik", "best_lnlik", "p_best", "n_within_2", "mass_within_2", "entropy")
    expect_within(found, unlist(row[columns]), 1e-6)
  }
})

test_that("the Klebsiella phenotype has 48, 922 and 11,955 histories near the best", {
  fit <- published_histories("blbli")$fit
  expect_equal(
    vapply(c(2, 4, 6), function(delta) length(enumerate_histories(fit, delta)), 0),
    c(48, 922, 11955)
  )
  expect_error(enumerate_histories(fit, mass = 0.95), class = "jointasr_error_limit")
})

test_that("corHMM's fit of Klebsiella is sampled at its own likelihood", {
  theirs <- readRDS(data_file("klebsiella", "corhmm_fit.rds"))
  expect_within(compute_joint_unc(theirs)$fit$loglik, theirs$loglik, 1e-8)
})

test_that("the HIV-1C fits reach the best log-likelihoods", {
  expect_within(pathogen_fit("hiv1c", "M184V")$loglik, -843.8555, 1e-4)
  expect_within(pathogen_fit("hiv1c", "region")$loglik, -4242.563, 1e-3)
})

test_that("the other pathogens are reconstructed", {
  for (fit in list(
    pathogen_fit("dengue2", "Country"), pathogen_fit("hiv_albania", "Country", model = "F81")
  )) {
    expect_true(fit$converged)
    expect_within(rowSums(marginal_states(fit)), rep(1, fit$phy$Nnode), 1e-10)
  }
})

test_that("the package's copy of the small cases is current", {
  files <- list.files(data_file("cases"), recursive = TRUE)
  sums <- function(folder) unname(tools::md5sum(file.path(folder, files)))
  expect_identical(sums("../tests/testthat/cases"), sums(data_file("cases")))
})
