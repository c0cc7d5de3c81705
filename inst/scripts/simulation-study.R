# The simulation study of Boyko et al. (2025) with its Figure 2, and the calibration of credible
# sets.
#
#   Rscript simulation-study.R OUTPUT_FOLDER [N_DATA_SETS]
#
# Data evolve under equal rates on pure-birth trees of 101 tips and height 1, from a flat root. The
# rate is that of leaving a state. Each data set is fitted under ER and under ARD, with corHMM's
# default root prior. The work follows future::plan().

library(jointasr)

scenarios <- expand.grid(rate = c(0.25, 0.5, 1), k = 2:3)

# Looking back in time, a pure-birth tree joins two random lineages after waits that shorten as they
# multiply.
simulate_data <- function(k, rate, n_tips = 101) {
  height <- cumsum(stats::rexp(n_tips - 1, n_tips:2))
  height <- c(numeric(n_tips), rev(height) / max(height))
  lineages <- seq_len(n_tips)
  parent <- integer(2 * n_tips - 1)
  for (node in (2 * n_tips - 1):(n_tips + 1)) {
    pair <- sample.int(length(lineages), 2)
    parent[lineages[pair]] <- node
    lineages <- c(lineages[-pair], node)
  }
  child <- which(parent > 0)
  phy <- list(
    edge = unname(cbind(parent[child], child)), edge.length = height[parent[child]] - height[child],
    Nnode = n_tips - 1L, tip.label = paste0("t", seq_len(n_tips))
  )
  class(phy) <- "phylo"
  q <- matrix(rate / (k - 1), k, k, dimnames = list(seq_len(k), seq_len(k)))
  diag(q) <- -rate
  truth <- simulate(fit_markov(phy, stats::setNames(rep(1, n_tips), phy$tip.label), Q = q))
  state <- c(truth$tip_states, truth$histories)
  gains <- sum(state[child] == 2 & state[parent[child]] != 2)
  list(phy = phy, data = truth$data, q = q, history = truth$histories, gains = gains, k = k)
}

fit_data <- function(case, model) {
  suppressMessages(suppressWarnings(fit_markov(
    case$phy, case$data, model = model, root = "stationary", states = seq_len(case$k)
  )))
}

# The paper's measures: is the truth the best history, the best states, or among 1,000 draws?
recovery <- function(case, fit) {
  truth <- as_histories(case$history, fit)$lnliks
  of_draws <- function(method) {
    drawn <- suppressMessages(compute_joint_unc(fit, p_method = method))
    alike <- which(abs(drawn$lnliks - truth) < 1e-7)
    holds <- length(alike) > 0 && any(colSums(t(as.matrix(drawn[alike])) != c(case$history)) == 0)
    c(holds = holds, size = length(drawn), from_truth = stats::median(drawn$lnliks) - truth)
  }
  c(
    joint = all(as.matrix(suppressMessages(best_history(fit))) == case$history),
    marginal = all(max.col(marginal_states(fit), "first") == case$history),
    joint_set = of_draws("simmap"), marginal_set = of_draws("marginal")
  )
}

# Do the 95% credible set and the 95% interval of gains of state 2 hold the truth, and how large are
# they?
calibration <- function(case, source) {
  drawn <- compute_joint_unc(source, max_samples = 2000)
  if (inherits(source, "rate_sample")) {
    level <- credible_level(source, case$history, n_draws = 2000)
    gains <- summary(count_events(drawn, present = "2"), statistics = "gains")
  } else {
    level <- credible_level(source, case$history, n_exact = 1000, n_draws = 2000)
    gains <- summary(event_distribution(source, to = "2"))
  }
  # The set's size is the mean of 1 / probability over the draws that lie in it.
  ranked <- order(-drawn$log_probability)
  inside <- ranked[cumsum(drawn$weight[ranked]) - drawn$weight[ranked] < 0.95]
  c(
    set = level < 0.95, set_size = sum(drawn$weight[inside] / drawn$probability[inside]),
    gains = gains[["lower"]] <= case$gains && case$gains <= gains[["upper"]],
    gains_width = gains[["upper"]] - gains[["lower"]] + 1
  )
}

# A worker has none of this script's functions, so they travel in `steps`.
one_data_set <- function(scenario, steps) {
  case <- steps$simulate_data(scenario$k, scenario$rate)
  true <- steps$calibration(case, fit_markov(case$phy, case$data, Q = case$q))
  t(vapply(
    c("ER", "ARD"),
    function(model) {
      fit <- steps$fit_data(case, model)
      varies <- any(fit$status != "fixed")
      rates <- if (varies) {
        suppressWarnings(sample_rates(fit, 100, n_chains = 2, n_warm_up = 60))
      } else {
        fit
      }
      c(
        steps$recovery(case, fit), true = true, fitted = steps$calibration(case, fit),
        sampled = steps$calibration(case, rates)
      )
    },
    numeric(20)
  ))
}

run_simulations <- function(n_data_sets = 1000) {
  design <- scenarios[rep(seq_len(nrow(scenarios)), each = n_data_sets), ]
  steps <- list(
    simulate_data = simulate_data, fit_data = fit_data, recovery = recovery,
    calibration = calibration
  )
  results <- do.call(
    rbind, map_replicates(unname(split(design, seq_len(nrow(design)))), one_data_set, steps)
  )
  data.frame(
    model = rownames(results), design[rep(seq_len(nrow(design)), each = 2), c("k", "rate")],
    results, row.names = NULL
  )
}

mcnemar <- function(results) {
  test <- stats::mcnemar.test(factor(results$joint, 0:1), factor(results$marginal, 0:1))
  c(chi_squared = unname(test$statistic), p_value = test$p.value)
}

by_scenario <- function(results, figures) {
  groups <- split(results, list(results$rate, results$k, factor(results$model, c("ER", "ARD"))))
  do.call(
    rbind,
    lapply(unname(groups), function(own) data.frame(own[1, 1:3], t(figures(own)), row.names = NULL))
  )
}

recovery_table <- function(results) {
  by_scenario(results, function(own) {
    c(
      100 * colMeans(own[c("joint", "marginal", "joint_set.holds", "marginal_set.holds")]),
      mcnemar(own)
    )
  })
}

calibration_table <- function(results) {
  columns <- function(suffix) paste0(c("true", "fitted", "sampled"), suffix)
  by_scenario(results, function(own) {
    c(
      100 * colMeans(own[c(columns(".set"), columns(".gains"))]),
      vapply(own[c(columns(".set_size"), columns(".gains_width"))], stats::median, 0)
    )
  })
}

plot_figure2 <- function(results) {
  colours <- c(joint = "#0072B2", marginal = "#D55E00")
  graphics::par(
    mfrow = c(4, 5), mar = c(3.2, 3.4, 2, 0.6), mgp = c(2.1, 0.6, 0), oma = c(2, 0, 0, 0),
    cex = 0.75, bty = "l", las = 1
  )
  for (own in split(results, list(results$k, factor(results$model, c("ER", "ARD"))))) {
    more <- sign(own$joint_set.size - own$marginal_set.size)
    graphics::plot(
      own$joint_set.size, own$marginal_set.size, pch = 16, cex = 0.4,
      col = c(colours[2], "grey60", colours[1])[more + 2], xlim = c(0, 1000), ylim = c(0, 1000),
      xlab = "Distinct joint draws", ylab = "Distinct marginal draws",
      main = paste0(own$model[1], ", ", own$k[1], " states"), las = 0
    )
    for (at_rate in split(own, own$rate)) {
      draw_likelihoods(at_rate, colours)
    }
    shares <- vapply(
      split(own[c("marginal", "joint", "marginal_set.holds", "joint_set.holds")], own$rate),
      colMeans, numeric(4)
    )
    fills <- c(paste0(colours[2:1], "70"), colours[2:1])
    graphics::barplot(
      100 * shares, beside = TRUE, col = fills, border = NA, ylim = c(0, 100), xlab = "Rate",
      ylab = "Truth found, %"
    )
  }
  graphics::par(fig = c(0, 1, 0, 1), oma = numeric(4), mar = numeric(4), new = TRUE)
  graphics::plot.new()
  graphics::legend(
    "bottom", c("Best marginal", "Best joint", "Marginal draws", "Joint draws"), fill = fills,
    border = NA, horiz = TRUE, bty = "n"
  )
}

draw_likelihoods <- function(results, colours) {
  curves <- lapply(results[c("joint_set.from_truth", "marginal_set.from_truth")], function(x) {
    stats::density(x[is.finite(x)], bw = 1, from = -40, to = 20)
  })
  graphics::plot(
    NA, xlim = c(-40, 20), ylim = c(0, max(curves[[1]]$y, curves[[2]]$y)), yaxt = "n", ylab = "",
    xlab = "Median lnlik less the truth's", main = paste("Rate", results$rate[1]), font.main = 1
  )
  for (i in 2:1) {
    graphics::polygon(
      c(-40, curves[[i]]$x, 20), c(0, curves[[i]]$y, 0), col = paste0(colours[i], "99"), border = NA
    )
  }
  graphics::abline(v = 0, lty = 2)
}

if (sys.nframe() == 0) {
  arguments <- commandArgs(TRUE)
  if (!length(arguments) %in% 1:2) {
    stop("Usage: Rscript simulation-study.R OUTPUT_FOLDER [N_DATA_SETS]")
  }
  dir.create(arguments[1], showWarnings = FALSE, recursive = TRUE)
  set.seed(1)
  results <- run_simulations(as.integer(c(arguments[-1], 1000)[1]))
  tables <- list(
    results = results, recovery = recovery_table(results), calibration = calibration_table(results)
  )
  for (name in names(tables)) {
    utils::write.csv(
      tables[[name]], file.path(arguments[1], paste0(name, ".csv")), row.names = FALSE
    )
  }
  print(tables[-1], digits = 3)
  print(c(100 * colMeans(results[c("joint", "marginal")]), mcnemar(results)))
  grDevices::png(
    file.path(arguments[1], "figure2.png"), width = 12, height = 9.5, units = "in", res = 150
  )
  plot_figure2(results)
  invisible(grDevices::dev.off())
}
