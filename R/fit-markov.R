#' Fit a Markov model of a discrete trait on a tree
#'
#' Finds the rates of change that make the tip states most probable, or takes given rates. Every
#' other function for histories starts from its result.
#'
#' @section States:
#' States keep their names. Their order is that of a factor's levels, and otherwise natural (2
#' before 10). `NA`, `""` and `"?"` are unknown. `"A&B"` is A or B where each part is itself a
#' state, and one name otherwise. Tips with no row are unknown, with a warning. Names that differ
#' from a tip's only by quotes, underscores or case are matched where only one tip fits.
#'
#' @section Branch lengths:
#' Multiplying all lengths by a number divides the rates by it, and changes nothing else. Rates are
#' sought between a billionth of a change on the whole tree and a thousand changes on an ordinary
#' branch. Lengths of zero stay zero, except between tips that disagree at distance zero.
#'
#' @param phy A tree of class `phylo`, or the path of a Newick or NEXUS file with one tree. It may
#'   have polytomies and one-child nodes. Node numbers are never changed.
#' @param data The tip states: a vector named by tip; a table, or the path of one, whose first
#'   column (or row names) holds the tip names; or a numeric matrix of tip likelihoods, with a row
#'   for each tip and a column for each state.
#' @param trait The columns of `data` to use; by default all. Several make one combined trait, with
#'   states such as `"0|1"`, in which one trait changes at a time.
#' @param model `"ER"` (one rate), `"SYM"` (one for each pair of states), `"ARD"` (one for each
#'   change), `"F81"` (one for each state changed to), or an index matrix. In that, rows are the
#'   states changed from, equal numbers share a rate, and 0 or `NA` forbids a change.
#' @param root The prior on the root's state: `"flat"`, `"stationary"` (corHMM's `"yang"`),
#'   `"fitzjohn"` (corHMM's `"maddfitz"`: the root's own scaled likelihoods), or probabilities.
#' @param rate_classes The number of hidden rate classes. Each has its own copy of `model`. States
#'   are then named `"R1 A"`, `"R2 A"` and so on.
#' @param Q A rate matrix to use as it is, with rows that sum to zero. Its dimnames give the states.
#' @param ... Must be empty: the arguments after it need their full names.
#' @param states All the states, in order, if some are not in the data. For several traits, a list
#'   named by trait.
#' @param ordered,irreversible Whether a trait changes only to a neighbouring state, and only to a
#'   later one, in the order of the states.
#' @param independent For several traits: whether each changes at rates that do not depend on the
#'   others.
#' @param combinations For several traits: `"all"` combinations of their states, or only those
#'   `"seen"`.
#' @param fixed_nodes States known at internal nodes, named by node: `c("12" = "A")`.
#' @param tip_error The probability that a tip is reported in a wrong state, any of them equally; or
#'   `"estimate"`, which looks between 0 and 0.5.
#' @param variable_only Whether the trait was chosen because it varies. If so, the likelihood is
#'   conditional on that (Lewis 2001).
#' @param min_branch_length What a zero length between tips that disagree becomes. By default, 1e-8
#'   of the mean length.
#' @param start Rates to start from, in the order of [coef()], besides the search's own starts.
#' @param n_starts The number of the search's own starts. By default it adds starts until most reach
#'   the same peak, within a budget that shrinks as the problem grows. They use no random numbers of
#'   R's.
#' @param max_steps The most steps from one start.
#'
#' @return A `markov_fit`: a list with `loglik`, `Q` (rows are "from"), `states`, `phy`,
#'   `root_prior`, the `parameters` with their `status`, and `converged`. A rate's status is
#'   `"not identified"` or `"at upper bound"` where the data do not determine it, and a warning says
#'   so; with over 128 rates, only the bounds are examined. It has methods for [print()],
#'   [summary()], [plot()][plot.markov_fit], [as.data.frame()], [logLik()], [AIC()], [coef()] and
#'   [simulate()][simulate.markov_fit].
#' @references Lewis, P. O. (2001). A likelihood approach to estimating phylogeny from discrete
#'   morphological character data. *Systematic Biology* 50, 913-925.
#' @seealso [best_history()], [marginal_states()], [compute_joint_unc()], [enumerate_histories()]
#' @examples
#' outbreak <- example_outbreak()
#' fit <- fit_markov(outbreak$phy, outbreak$data, trait = "phenotype", model = "ARD")
#' summary(fit)
#' @export
fit_markov <- function(
  phy, data, trait = NULL, model = "ER", root = "flat", rate_classes = 1, Q = NULL, ...,
  states = NULL, ordered = FALSE, irreversible = FALSE, independent = FALSE, combinations = "all",
  fixed_nodes = NULL, tip_error = 0, variable_only = FALSE, min_branch_length = NULL, start = NULL,
  n_starts = NULL, max_steps = 5000
) {
  check_no_dots(...)
  phy <- check_phylo(phy)
  rules <- rate_rules(model, Q, rate_classes, ordered, irreversible, independent)
  combinations <- check_choice(combinations, c("all", "seen"))
  observed <- observe(phy, data, trait, states, rules$states, combinations)
  problem <- new_problem(phy, observed, rules, root, fixed_nodes)
  if (!is.null(min_branch_length)) {
    problem$min_branch_length <- check_number(min_branch_length, .Machine$double.xmin, 1e300)
  }
  problem <- add_tip_error(problem, tip_error)
  problem$variable_only <- check_flag(variable_only)
  problem <- hold_if_invariant(problem, observed)
  fit <- solve_problem(problem, start, n_starts, max_steps)
  note_if_unrooted(phy)
  fit
}
