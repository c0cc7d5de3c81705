//! The one error type.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The edges do not form a rooted tree with usable lengths.
    Tree,
    /// A file cannot be read or parsed.
    File,
    /// The data have probability zero under the rates.
    Impossible,
    /// The root prior is undefined, or rules out the data.
    Root,
    /// The answer would pass a stated limit.
    Limit,
    /// The parts of a stored object contradict each other.
    Damaged,
    Interrupted,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl ErrorKind {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into() }
    }

    /// The suffix of the condition class that callers see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tree => "tree",
            Self::File => "file",
            Self::Impossible => "impossible",
            Self::Root => "root",
            Self::Limit => "limit",
            Self::Damaged => "damaged",
            Self::Interrupted => "interrupted",
        }
    }
}

impl Error {
    pub fn damaged(part: &str) -> Self {
        ErrorKind::Damaged.error(format!(
            "The object is damaged or was edited: its {part} does not fit the rest. Compute it again."
        ))
    }
}

/// Checks one invariant of a stored object.
pub fn intact(holds: bool, part: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::damaged(part)) }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
