# From the cells of one trait to its states, and to the states that each tip allows.

# Numbers by value; other names by their code points and the numbers within them, in any locale.
natural_sort <- function(x) {
  value <- suppressWarnings(as.numeric(x))
  if (!anyNA(value)) {
    return(x[order(value, x, method = "radix")])
  }
  key <- enc2utf8(x)
  if (any(grepl("[0-9]", key))) {
    digits <- gregexpr("[0-9]+", key)
    regmatches(key, digits) <- lapply(regmatches(key, digits), function(run) {
      paste0(strrep("0", pmax(0, 30 - nchar(run))), run)
    })
  }
  x[order(key, enc2utf8(x), method = "radix")]
}

is_unknown <- function(text) is.na(text) | text == "" | text == "?"

# `cells` has one for each tip. The result has the `states`, a states x patterns matrix of what each
# distinct cell `allows`, and the `pattern` of each tip.
code_trait <- function(cells, name, given = NULL) {
  distinct <- unique(cells)
  text <- trim(as_text(distinct))
  known <- unique(text[!is_unknown(text)])
  if (is.null(given)) {
    check_discrete(known, length(cells), name)
  }
  plain <- c(given, known[!grepl("&", known, fixed = TRUE)])
  parts <- split_alternatives(known, plain, given)
  seen <- unique(unlist(parts))
  states <- given %||% order_states(seen, cells, known, name)
  if (!all(seen %in% states)) {
    abort(
      "data", "The trait ", quoted(name), " has states that the model does not: ",
      listed(setdiff(seen, states)), ". The states of `states`, `Q` or `model` are ",
      listed(states, 10), "."
    )
  }
  allows <- matrix(0, length(states), length(known) + 1)
  allows[cbind(match(unlist(parts), states), rep(seq_along(parts), lengths(parts)))] <- 1
  allows[, length(known) + 1] <- 1
  pattern <- match(text, known, nomatch = length(known) + 1L)[match(cells, distinct)]
  list(states = states, allows = allows, pattern = pattern)
}

check_discrete <- function(known, n_tips, name) {
  k <- length(known)
  if (k == 0) {
    abort("data", "No tip has a known state for the trait ", quoted(name), ".")
  }
  value <- suppressWarnings(as.numeric(chartr(",", ".", utils::head(known, 2000))))
  measured <- !anyNA(value) && any(value != floor(value)) && k > 3 && k > n_tips / 2
  if (measured || (k == n_tips && k >= 8) || (k > 0.9 * n_tips && k >= 30)) {
    abort(
      "data", "The trait ", quoted(name), " looks continuous, or like an identifier: it has ",
      big(k), " different values on ", big(n_tips), " tips (", listed(known, 3),
      "). Bin it with cut(), choose another `trait`, or insist by listing the states in `states`."
    )
  }
  check_state_count(sum(!grepl("&", known, fixed = TRUE)), paste("The trait", quoted(name)))
}

check_state_count <- function(k, what, advice = "Merge rare states, or choose another `trait`.") {
  if (k > max_states) {
    abort(
      "limit", what, " has ", big(k), " states, and the limit is ", big(max_states), ". ", advice
    )
  }
}

# "A&B" is A or B where each part is itself a state, and one name otherwise.
split_alternatives <- function(known, plain, given) {
  parts <- as.list(known)
  joined <- which(grepl("&", known, fixed = TRUE) & !known %in% given)
  if (length(joined) > 0) {
    pieces <- lapply(strsplit(known[joined], "&", fixed = TRUE), trim)
    splits <- vapply(pieces, function(x) length(x) > 1 && all(x %in% plain), NA)
    parts[joined[splits]] <- pieces[splits]
    if (!all(splits) && is.null(given)) {
      inform(
        "Reading ", listed(known[joined[!splits]]),
        " as one state's name: \"&\" means \"or\" only ",
        "where each part is itself a state. List the parts in `states` if they are."
      )
    }
  }
  parts
}

order_states <- function(seen, cells, known, name) {
  value <- suppressWarnings(as.numeric(seen))
  key <- if (anyNA(value)) tolower(seen) else value
  if (anyDuplicated(key) > 0) {
    abort(
      "data", "The trait ", quoted(name),
      " has states that differ only in letter case or spelling: ",
      listed(seen[key %in% key[duplicated(key)]]),
      ". Write them one way, or list every state in `states` if they do differ."
    )
  }
  if (is.factor(cells)) used_levels(cells, seen, known) else natural_sort(seen)
}

used_levels <- function(cells, kept, known) {
  levels <- unique(trim(levels(cells)))
  dropped <- levels[!levels %in% c(kept, known) & !is_unknown(levels)]
  if (length(dropped) > 0) {
    inform("Dropped ", counted(length(dropped), "unused factor level"), ": ", listed(dropped), ".")
  }
  levels[levels %in% kept]
}

check_states <- function(states) {
  text <- if (is.atomic(states)) as_text(states)
  if (length(text) == 0 || any(is_unknown(text)) || anyDuplicated(text) > 0) {
    refuse("states", "a vector of different names, none of them NA, \"\" or \"?\"", states)
  }
  check_state_count(length(text), "The model")
  text
}

# Several coded traits as one. The first trait varies fastest, and names are joined by "|".
combine_traits <- function(coded, combinations = "all") {
  states <- lapply(coded, `[[`, "states")
  if (length(coded) == 1) {
    return(c(coded[[1]], list(traits = new_table(states))))
  }
  check_state_count(
    prod(lengths(states)), paste("The combination of", listed(names(coded))),
    "Choose one or a few columns with `trait`."
  )
  grid <- expand.grid(lapply(states, seq_along), KEEP.OUT.ATTRS = FALSE)
  pattern <- Reduce(
    function(so_far, one) {
      key <- (so_far - 1) * ncol(one$allows) + one$pattern
      match(key, unique(key))
    },
    coded,
    1
  )
  examples <- match(seq_len(max(pattern)), pattern)
  allowed_by <- function(one, state) one$allows[state, one$pattern[examples], drop = FALSE]
  allows <- Reduce(`*`, Map(allowed_by, coded, grid))
  keep <- rep(TRUE, nrow(grid))
  if (combinations == "seen") {
    keep <- rowSums(allows[, colSums(allows) == 1, drop = FALSE]) > 0
    unexplained <- colSums(allows[keep, , drop = FALSE]) == 0
    keep <- keep | rowSums(allows[, unexplained, drop = FALSE]) > 0
  }
  traits <- new_table(Map(function(names, state) names[state[keep]], states, grid))
  list(
    states = make.unique(do.call(paste, c(unname(traits), sep = "|"))),
    allows = allows[keep, , drop = FALSE], pattern = pattern, traits = traits
  )
}
