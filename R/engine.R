# The one way into Rust: threads, progress, interrupts and errors.

n_threads <- function() {
  chosen <- getOption("jointasr.threads")
  if (!is.null(chosen)) {
    return(check_count(chosen, upper = 1024, name = "options(jointasr.threads)"))
  }
  if (Sys.getpid() != loaded$process) {
    return(1L)
  }
  loaded$cores <- loaded$cores %||% rs_available_threads()
  if (nzchar(Sys.getenv("_R_CHECK_LIMIT_CORES_"))) min(2L, loaded$cores) else loaded$cores
}

max_memory <- function() {
  check_number(getOption("jointasr.max_memory", 8e9), 0, name = "options(jointasr.max_memory)")
}

# `...` are the fields of the binding's input. Rust calls `tick` ten times a second while it works.
call_rust <- function(binding, ..., .label = "Working", .advice = NULL) {
  frame <- environment()
  watch <- new.env(parent = emptyenv())
  tick <- function(done, total) {
    watch$stopped <- tryCatch(
      {
        Sys.sleep(0)
        show_progress(watch, .label, done, total, frame)
        NULL
      },
      interrupt = identity,
      error = identity
    )
    is.null(watch$stopped)
  }
  session <- list(threads = n_threads(), max_memory = max_memory(), tick = tick)
  reply <- run_binding(binding, list(..., session = session))
  if (!inherits(reply, "failure")) {
    # `tick` keeps this frame alive, and R copies a value that a frame still holds to give it a
    # shape.
    on.exit(reply <- NULL, add = TRUE)
    return(reply)
  }
  if (reply$kind == "interrupted") {
    resume_stop(watch$stopped)
  }
  abort(
    reply$kind, reply$message, if (reply$kind == "limit" && !is.null(.advice)) paste0("\n", .advice)
  )
}

# A function of its own, so that a profile tells the time in Rust from the time around it.
run_binding <- function(binding, input) binding(input)

# call_rust(), with most fields in a list.
call_rust_with <- function(binding, input, ...) {
  do.call(call_rust, c(list(binding), input, list(...)), quote = TRUE)
}

show_progress <- function(watch, label, done, total, frame) {
  watch$ticks <- (watch$ticks %||% 0) + 1
  if (watch$ticks < 5) {
    return()
  }
  if (!identical(total, watch$total)) {
    if (!is.null(watch$bar)) {
      cli::cli_progress_done(watch$bar)
    }
    watch$total <- total
    watch$bar <- cli::cli_progress_bar(label, total = if (total > 0) total else NA, .envir = frame)
  }
  # A bar that reaches its total closes, and could not be updated again.
  cli::cli_progress_update(set = if (total > 0) min(done, total - 1) else done, id = watch$bar)
}

# Raises again what stopped the work, now that no Rust frame is on the stack.
resume_stop <- function(condition) {
  if (inherits(condition, "error")) {
    stop(condition)
  }
  signalCondition(condition %||% structure(list(), class = c("interrupt", "condition")))
  invokeRestart("abort")
}
