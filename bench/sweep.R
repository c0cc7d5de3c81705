# Times every exported function, and the methods of its result, on shapes and sizes that nothing was
# tuned to. Lists the slowest calls, those that grow faster than their input, and those that are
# mostly R. The environment can narrow the run, and keep every figure:
#
#   JOINTASR_SIZES=50,5000 JOINTASR_SETTINGS=ladder,star JOINTASR_TABLE=all.csv ./run bench sweep

source("bench/common.R")
source("bench/sweep/inputs.R")
source("bench/sweep/calls.R")

from_environment <- function(name, default) {
  if (nzchar(Sys.getenv(name))) strsplit(Sys.getenv(name), ",")[[1]] else default
}

limit <- 60
clock <- new.env()
now <- function() as.numeric(Sys.time())

# Every call into Rust goes through this one function.
untimed_binding <- jointasr:::run_binding
utils::assignInNamespace(
  "run_binding",
  function(binding, input) {
    force(input)
    start <- now()
    on.exit(clock$in_rust <- clock$in_rust + now() - start)
    untimed_binding(binding, input)
  },
  "jointasr"
)

# The `value` of one call, and a row of `figures`. Its memory is what it adds to the process.
measure <- function(call, scene) {
  invisible(gc(full = scene$n > 5000))
  reset_peak()
  before <- peak_megabytes()
  clock$in_rust <- 0
  start <- now()
  setTimeLimit(elapsed = limit, transient = TRUE)
  value <- tryCatch(
    {
      utils::capture.output(result <- quietly(eval(call, scene)))
      result
    },
    error = identity
  )
  setTimeLimit()
  seconds <- now() - start
  outcome <- if (!inherits(value, "error")) {
    "done"
  } else if (grepl("time limit", conditionMessage(value))) {
    "stopped"
  } else if (inherits(value, "jointasr_error")) {
    "refused"
  } else {
    paste("failed:", conditionMessage(value))
  }
  figures <- data.frame(
    call = deparse1(call), outcome, seconds, in_r = seconds - clock$in_rust,
    megabytes = peak_megabytes() - before
  )
  list(value = if (outcome == "done") value, figures = figures)
}

# Calls of the package's own methods for a result.
method_calls <- function(name, value) {
  registered <- getNamespaceInfo("jointasr", "S3methods")
  generics <- registered[registered[, 2] %in% class(value), 1]
  lapply(intersect(c("print", "summary", "plot", "as.data.frame"), generics), function(generic) {
    call(generic, as.name(name))
  })
}

# A call whose input was refused is left out.
measure_all <- function(scene, calls) {
  grDevices::pdf(NULL, 11, 9)
  on.exit(grDevices::dev.off())
  rows <- list()
  for (i in seq_along(calls)) {
    inputs <- intersect(all.vars(calls[[i]]), c(names(calls), "hops"))
    if (!all(inputs %in% names(scene))) {
      next
    }
    made <- measure(calls[[i]], scene)
    rows <- c(rows, list(made$figures))
    name <- names(calls)[i]
    if (nzchar(name) && !is.null(made$value)) {
      scene[[name]] <- made$value
      methods <- lapply(method_calls(name, made$value), measure, scene)
      rows <- c(rows, lapply(methods, `[[`, "figures"))
    }
  }
  do.call(rbind, rows)
}

show <- function(title, rows, columns) {
  if (nrow(rows) > 0) {
    cat(title, "\n", sep = "")
    rows$call <- substr(rows$call, 1, 52)
    print(utils::head(rows[c("call", columns)], 8), row.names = FALSE, digits = 3, right = FALSE)
  }
}

report_setting <- function(name, table) {
  largest <- table[table$n == max(table$n), ]
  cat(
    "\n== ", name, ", ", format(max(table$n), big.mark = ",", scientific = FALSE), " tips: ",
    nrow(largest), " calls, ", sum(largest$outcome == "refused"), " refused, median ",
    show_time(stats::median(largest$seconds)), "\n", sep = ""
  )
  largest <- largest[order(-largest$seconds), ]
  tenth <- table[table$n == max(table$n) / 10 & table$outcome == "done", ]
  largest$growth <- largest$seconds / tenth$seconds[match(largest$call, tenth$call)]
  noticed <- largest[largest$seconds > 0.25 & largest$outcome == "done", ]
  show("The slowest:", largest, c("outcome", "seconds", "megabytes"))
  show("Over 20 times a tenth of the tips:", noticed[which(noticed$growth > 20), ], "growth")
  is_glue <- noticed$in_r > noticed$seconds / 2 & !startsWith(noticed$call, "plot")
  show("Mostly in R:", noticed[is_glue, ], c("seconds", "in_r"))
  show("The slowest refusal:", utils::head(largest[largest$outcome == "refused", ], 1), "seconds")
  show("Failed:", table[startsWith(table$outcome, "failed"), ], c("n", "outcome"))
}

sizes <- as.numeric(from_environment("JOINTASR_SIZES", c(50, 5000, 50000, 500000)))
tables <- list()
for (name in from_environment("JOINTASR_SETTINGS", names(settings))) {
  table <- do.call(
    rbind,
    lapply(sizes, function(n) {
      data.frame(setting = name, n, measure_all(sweep_scene(settings[[name]], n), sweep_calls))
    })
  )
  report_setting(name, table)
  tables[[name]] <- table
  for (path in from_environment("JOINTASR_TABLE", NULL)) {
    utils::write.csv(do.call(rbind, tables), path, row.names = FALSE)
  }
}
