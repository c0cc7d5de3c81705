# Rates that the trees of a sample share. The search runs in R, since each step may go through
# workers.

gradient_chunk <- function(piece, input) call_rust_with(rs_across_gradients, c(piece, input))

shared_parameters <- function(sample, input) {
  fit <- input$fit
  free <- fit$status != "fixed"
  lengths <- fit$phy$edge.length
  is_rate <- (seq_along(free) <= max(fit$index))[free]
  # Square roots, in units of the typical rate, make a rate of zero an ordinary optimum.
  unit <- ifelse(
    is_rate, max(stats::median(fit$parameters[free][is_rate]), 1 / sum(lengths), na.rm = TRUE), 0.02
  )
  parameters <- function(x) replace(unname(fit$parameters), free, unit * x^2)
  last <- list()
  at <- function(x) {
    if (!identical(x, last$x)) {
      table <- matrix(
        unlist(over_trees(sample, gradient_chunk, c(input, list(parameters = parameters(x))))),
        1 + length(free)
      )
      weight <- tree_weights(table[1, ], input$by_likelihood)
      value <- if (input$by_likelihood) log_sum_exp(table[1, ]) else mean(table[1, ])
      last <<- list(
        x = x, value = -value,
        gradient = -2 * unit * x * (table[-1, , drop = FALSE] %*% weight)[free]
      )
    }
    last
  }
  upper <- sqrt(ifelse(is_rate, 1e3 / mean(lengths), 0.5) / unit)
  found <- stats::optim(
    pmin(pmax(sqrt(fit$parameters[free] / unit), 0.1), upper), function(x) at(x)$value,
    function(x) at(x)$gradient, method = "L-BFGS-B", lower = 1e-5, upper = upper,
    control = list(maxit = 500, factr = 1e4, pgtol = 1e-6)
  )
  if (found$convergence == 1) {
    warn("The shared rates did not converge. Use a model with fewer rates.")
  }
  parameters(found$par)
}
