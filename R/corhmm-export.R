#' A fit as corHMM holds it
#'
#' Gives an object with the fields of `corHMM()`'s result, which corHMM's own functions take. It
#' prints without corHMM, and with corHMM's methods once that is loaded.
#'
#' @param fit A `markov_fit` whose tips are states, not likelihoods.
#' @param node_states What goes in `states`: `"marginal"`, `"joint"`, `"scaled"` or `"none"`.
#' @return An object of class `corhmm`.
#' @seealso [fit_corhmm()]
#' @examples
#' outbreak <- example_outbreak()
#' as_corhmm(fit_markov(outbreak$phy, outbreak$data, trait = "phenotype", model = "ARD"))
#' @export
as_corhmm <- function(fit, node_states = "marginal") {
  fit <- without_view(check_fit(fit))
  new_corhmm(
    fit, corhmm_data(fit),
    reconstruction_fields(fit, check_choice(node_states, corhmm_reconstructions))
  )
}

corhmm_reconstructions <- c("marginal", "joint", "scaled", "none")

# For each pattern of the tips, the `values` of the observed states that it allows, joined by "&".
joined_states <- function(fit, values) {
  support <- fit$evidence$support[seq_along(fit$observed_states), , drop = FALSE]
  if (any(support != 0 & support != 1)) {
    abort("data", "corHMM's objects cannot hold a matrix of tip likelihoods.")
  }
  joined_alternatives(support, values)
}

joined_alternatives <- function(allows, values = seq_len(nrow(allows))) {
  apply(allows > 0, 2, function(allowed) paste(unique(values[allowed]), collapse = "&"))
}

# Factors keep our order of states when corHMM reads them again.
corhmm_data <- function(fit) {
  column <- function(values) {
    cells <- joined_states(fit, values)
    states <- unique(values)
    if (length(states) > 1) {
      cells[cells == paste(states, collapse = "&")] <- "?"
    }
    cells <- cells[fit$evidence$tip_pattern]
    factor(cells, union(states, cells))
  }
  new_table(c(list(sp = fit$phy$tip.label), lapply(fit$traits, column)))
}

joint_fields <- function(history) {
  states <- as.numeric(node_states(history, "long"))
  list(states = states, tip_states = as.numeric(tip_states(history, "long")), labels = states)
}

tip_likelihoods <- function(fit) {
  t(fit$evidence$likelihood)[fit$evidence$tip_pattern, , drop = FALSE]
}

reconstruction_fields <- function(fit, kind, tip_marginals = FALSE) {
  if (kind == "none") {
    return(list(states = NA, tip_states = NA, labels = NA))
  }
  if (kind == "joint") {
    return(joint_fields(find_best(fit)))
  }
  states <- if (kind == "scaled") scaled_likelihoods(fit) else marginal_states(fit)
  tips <- if (tip_marginals) call_rust(rs_tips_and_below, fit = fit)$tips else tip_likelihoods(fit)
  dimnames(states) <- list(NULL, fit$states)
  dim(tips) <- c(n_tips(fit$phy), length(fit$states))
  dimnames(tips) <- list(fit$phy$tip.label, fit$states)
  list(states = states, labels = max.col(states, "first"), tip_states = tips)
}

scaled_likelihoods <- function(fit) {
  # Nodes at distance zero would otherwise pool their children.
  lengths <- fit$phy$edge.length
  fit$phy$edge.length[lengths == 0] <- fit$min_branch_length %||% (1e-8 * mean(lengths))
  below <- node_matrix(call_rust(rs_tips_and_below, fit = fit)$below, fit)
  below[1, ] <- below[1, ] * fit$root_prior
  below / rowSums(below)
}

# ape's "pruningwise" order, which ape takes quadratic time to find: by the parent's height in
# edges.
pruningwise <- function(phy) {
  parent <- phy$edge[, 1]
  rows <- order(tree_drawing(phy)$height[parent], match(parent, parent))
  phy$edge <- phy$edge[rows, , drop = FALSE]
  phy$edge.length <- phy$edge.length[rows]
  structure(phy, order = "pruningwise")
}

new_corhmm <- function(fit, data, reconstruction, collapse = NULL, call = NULL) {
  n_rates <- max(fit$index)
  index <- replace(fit$index + 0, fit$index == 0, NA)
  dimnames(index) <- dimnames(fit$Q)
  errors <- seq_along(fit$error_slopes) + n_rates
  estimates_fog <- any(fit$status[errors] != "fixed")
  n_parameters <- n_rates + estimates_fog * length(errors)
  phy <- pruningwise(fit$phy)
  phy$node.label <- fixed_labels(fit)
  root <- if (is.numeric(fit$root)) {
    fit$root
  } else {
    list(stationary = "yang", fitzjohn = "maddfitz")[[fit$root]]
  }
  arguments <- list(
    p = log(unname(fit$parameters[seq_len(n_rates)])),
    phy = phy,
    liks = t(cbind(fit$evidence$likelihood, 0))[
      c(fit$evidence$tip_pattern, rep(ncol(fit$evidence$likelihood) + 1L, phy$Nnode)),
      ,
      drop = FALSE
    ],
    Q = matrix(0, nrow(index), nrow(index)),
    rate = replace(index, is.na(index), n_rates + 1),
    root.p = root,
    rate.cat = fit$rate_classes,
    order.test = FALSE,
    lewis.asc.bias = fit$variable_only
  )
  phy$node.label <- reconstruction$labels
  legend <- joined_states(fit, seq_along(fit$observed_states))[fit$evidence$tip_pattern]
  fog <- stored_fog(arguments$liks, fit)
  fields <- list(
    loglik = fit$loglik,
    AIC = 2 * n_parameters - 2 * fit$loglik,
    AICc = corrected_aic(fit$loglik, n_parameters, n_tips(phy)),
    rate.cat = fit$rate_classes,
    solution = replace(fit$Q, is.na(index), NA),
    tip.fog.probs = if (estimates_fog) stats::setNames(fog, fit$states),
    index.mat = index,
    fog.vec = if (estimates_fog) rep_len(fit$fog_groups %||% 1, nrow(index)),
    data = data,
    data.legend = new_table(list(sp = phy$tip.label, d = legend)),
    phy = phy,
    states = reconstruction$states,
    tip.states = reconstruction$tip_states,
    states.info = NULL,
    iterations = fit$steps,
    collapse = collapse %||%
      (length(fit$observed_states) < prod(lengths(lapply(fit$traits, unique)))),
    root.p = root,
    args.list = arguments,
    call = call,
    devfun = NA,
    opt.time = NULL
  )
  # corHMM's class comes first, so that its own methods win whenever it is loaded.
  structure(fields, package = topenv(), class = c("corhmm", "jointasr_corhmm"))
}

fixed_labels <- function(fit) {
  evidence <- fit$evidence
  if (length(evidence$fixed_node) == 0) {
    return(NULL)
  }
  allowed <- evidence$support[seq_along(fit$observed_states), evidence$fixed_pattern, drop = FALSE]
  if (any(colSums(allowed) != 1)) {
    abort("data", "corHMM's objects cannot fix a node to more than one state.")
  }
  replace(
    rep(NA, fit$phy$Nnode), evidence$fixed_node - n_tips(fit$phy), max.col(t(allowed), "first")
  )
}

#' @export
print.jointasr_corhmm <- function(x, ...) {
  say("Fit")
  print_rows(new_table(list(
    lnL = x$loglik, AIC = x$AIC, AICc = x$AICc, Rate.cat = x$rate.cat, ntax = n_tips(x$phy)
  )))
  say("\nRates of ", listed(names(x$data)[-1], quote = FALSE))
  print(x$solution)
  if (!is.null(x$tip.fog.probs)) {
    say("\nTip fog")
    print(x$tip.fog.probs)
  }
  invisible(x)
}

#' @export
coef.jointasr_corhmm <- function(object, log = TRUE, ...) {
  if (log) object$args.list$p else exp(object$args.list$p)
}

#' @export
logLik.jointasr_corhmm <- function(object, ...) {
  structure(
    object$loglik, df = round(object$AIC / 2 + object$loglik), nobs = n_tips(object$phy),
    class = "logLik"
  )
}
