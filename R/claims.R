#' The exact probability of a claim about several nodes
#'
#' Nodes are not independent, so this is not the product of their marginal probabilities.
#'
#' @inheritParams marginal_states
#' @param claim States, named by node: `c("446" = "1", "449" = "0")`. A name is ape's number for a
#'   node, a tip's name or a unique node label. `"A&B"`, or a list element `c("A", "B")`, allows
#'   either state. With rate classes, an observed state allows all its classes.
#' @param log Whether to return the natural log, which does not underflow.
#' @return One number.
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype")
#' root <- length(outbreak$phy$tip.label) + 1
#' claim_probability(fit, setNames(c("susceptible", "susceptible"), c(root, root + 1)))
#' @export
claim_probability <- function(fit, claim, log = FALSE) {
  fit <- check_fit(fit)
  claim <- read_fit_claim(claim, fit, "claim")
  value <- call_rust(rs_claim, fit = fit, nodes = claim$nodes, allowed = as.integer(claim$allows))
  if (check_flag(log)) value else exp(value)
}

# The `nodes`, and a states x nodes matrix of what each `allows`. A state also answers to its
# `alias`.
read_claim <- function(claim, phy, states, name, alias = states) {
  if (!(is.atomic(claim) || is.list(claim)) || length(claim) == 0 || is.null(names(claim))) {
    refuse(
      name,
      paste0(
        "states named by node, such as c(\"", n_tips(phy) + 1L, "\" = ", quoted(alias[1]), ")"
      ),
      claim
    )
  }
  allowed <- function(value) {
    value <- as_text(value)
    if (!all(value %in% c(states, alias))) {
      value <- trim(unlist(strsplit(value, "&", fixed = TRUE)))
    }
    if (length(value) == 0 || !all(value %in% c(states, alias))) {
      abort(
        "argument", "`", name, "` has states that the model does not: ",
        listed(setdiff(value, c(states, alias))), ". Its states are ", listed(unique(c(alias)), 10),
        "."
      )
    }
    as.double(rowSums(matrix(c(states, alias) %in% value, length(states))) > 0)
  }
  distinct <- unique(unname(claim))
  allows <- matrix(vapply(distinct, allowed, numeric(length(states))), length(states))
  list(
    nodes = find_nodes(phy, names(claim), name),
    allows = allows[, match(claim, distinct), drop = FALSE]
  )
}

read_fit_claim <- function(claim, fit, name) {
  aliases <- cbind(
    rep_len(fit$observed_states, length(fit$states)), fit$view$labels[fit$view$of_state]
  )
  read_claim(claim, fit$phy, fit$states, name, aliases)
}

# The fit with the claim added to its evidence. Its rates and root prior stay as they were.
condition_on <- function(fit, claim) {
  if (length(claim) == 0) {
    return(fit)
  }
  claim <- read_fit_claim(claim, fit, "given")
  if (any(claim$nodes <= n_tips(fit$phy))) {
    abort("argument", "`given` must name internal nodes, not tips.")
  }
  evidence <- fit$evidence
  evidence$fixed_pattern <- c(
    evidence$fixed_pattern, ncol(evidence$support) + seq_along(claim$nodes)
  )
  evidence$fixed_node <- c(evidence$fixed_node, claim$nodes)
  evidence$support <- cbind(evidence$support, claim$allows)
  evidence$likelihood <- cbind(evidence$likelihood, claim$allows)
  fit$evidence <- evidence
  fit
}
