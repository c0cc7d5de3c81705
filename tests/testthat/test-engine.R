draw_with <- function(fit, threads, ...) {
  withr::local_options(jointasr.threads = threads)
  withr::with_seed(1, compute_joint_unc(fit, max_samples = 5000, ...))
}

test_that("results do not depend on the number of threads", {
  fit <- outbreak_fit("ward", model = "ARD")
  expect_identical(
    withr::with_options(list(jointasr.threads = 1), outbreak_fit("ward", model = "ARD")), fit
  )
  for (method in c("simmap", "pupko", "marginal")) {
    expect_identical(draw_with(fit, 1, p_method = method), draw_with(fit, 2, p_method = method))
  }
})

test_that("work goes on in forked processes", {
  skip_on_os("windows")
  fit <- outbreak_fit()
  expected <- draw_with(fit, 2)
  forked <- parallel::mclapply(list(2, NULL), draw_with, fit = fit, mc.cores = 2)
  expect_identical(forked, list(expected, expected))
})

test_that("an interrupt stops long work, which shows its progress", {
  skip_on_os("windows")
  skip_on_cran()
  fit <- case_fit("clean2")
  withr::local_options(cli.progress_show_after = 0, cli.progress_handlers_only = "logger")
  system(paste("(sleep 1.5; kill -INT", Sys.getpid(), ")"), wait = FALSE)
  expect_output(
    outcome <- tryCatch(compute_joint_unc(fit, max_samples = 1e9), interrupt = function(condition) {
      "stopped"
    }),
    "/1e\\+09|/1000000000"
  )
  expect_identical(outcome, "stopped")
  expect_length(best_history(fit), 1)
})

test_that("saved histories open in a session that has not loaded the package", {
  skip_on_cran()
  path <- withr::local_tempfile()
  saveRDS(enumerate_histories(case_fit("clean3"), n = 4), path)
  code <- "cat(dim(readRDS(commandArgs(TRUE))$state_df))"
  said <- system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", code, path)), stdout = TRUE)
  expect_identical(said, "4 7")
})

test_that("a deep ladder is read, fitted and drawn from", {
  n <- 2e5
  path <- withr::local_tempfile(
    lines = paste0(strrep("(", n), "t0:1", paste0(",t", 1:n, ":1):0.1", collapse = ""), ";")
  )
  fit <- fit_markov(path, stats::setNames(0:n %/% 5e4 %% 2, paste0("t", 0:n)))
  expect_equal(sum(diff(as.vector(as.matrix(quietly(best_history(fit))))) != 0), 3)
  expect_equal(sum(compute_joint_unc(fit, 10, 10)$count), 10)
})

test_that("a garbage collection during the first call into Rust loses nothing", {
  skip_on_os("windows")
  skip_on_cran()
  code <- "
    count <- jointasr:::rs_available_threads
    first_call <- compiler::cmpfun(function(wait) {
      gctorture2(1e8, wait)
      threads <- count()
      lapply(1:5e4, function(i) i + 0.5)
      threads
    })
    found <- parallel::mclapply(1:20, first_call, mc.cores = 2, mc.preschedule = FALSE)
    cat(identical(unique(found), list(count())))"
  path <- withr::local_tempfile(lines = code)
  expect_identical(system2(file.path(R.home("bin"), "Rscript"), path, stdout = TRUE), "TRUE")
})
