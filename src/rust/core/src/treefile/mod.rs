//! The one reader of tree files: Newick and NEXUS, plain or gzipped, one tree at a time.

mod newick;
mod nexus;
mod phylo;
mod statements;

pub use newick::{Newick, NewickNode};
pub use phylo::{Phylo, read_one_tree};

use crate::{Error, ErrorKind, Result};
use hashbrown::HashMap;
use nexus::Command;
use statements::{Statement, Statements};
use std::borrow::Cow;
use std::fmt::Display;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

/// What the trees of a file share.
#[derive(Debug, Default)]
pub struct Source {
    pub name: String,
    /// NEXUS's table from the tokens in the trees to taxon names, in the file's order.
    pub translation: Vec<(Vec<u8>, Vec<u8>)>,
    by_token: HashMap<Vec<u8>, usize>,
}

impl Source {
    fn error(&self, cause: impl Display) -> Error {
        ErrorKind::File.error(format!("Cannot read {}: {cause}.", self.name))
    }
}

/// One tree of a file, not yet parsed.
#[derive(Debug)]
pub struct TreeText {
    pub source: Arc<Source>,
    /// Its place in the file, from 1.
    pub number: usize,
    statement: Statement,
    start: usize,
}

impl TreeText {
    pub fn text(&self) -> &[u8] {
        &self.statement.text
    }

    pub fn parse(&self, newick: &mut Newick) -> Result<()> {
        newick.parse(self.text(), self.start).map_err(|fault| self.error_at(fault.at, fault.cause))
    }

    pub fn error_at(&self, offset: usize, cause: impl Display) -> Error {
        let line = self.statement.line_at(offset);
        self.source.error(format!("line {line}, tree {}: {cause}", self.number))
    }

    /// A node's label without its quotes; for a tip, translated.
    pub fn label(&self, node: &NewickNode) -> Cow<'_, [u8]> {
        let token = newick::unquote(&self.text()[node.label.clone()]);
        match self.source.by_token.get(&*token).filter(|_| node.n_children == 0) {
            Some(&entry) => self.source.translation[entry].1[..].into(),
            None => token,
        }
    }

    pub fn name(&self, node: &NewickNode) -> Result<String> {
        String::from_utf8(self.label(node).into_owned()).map_err(|error| {
            let name = String::from_utf8_lossy(error.as_bytes());
            self.error_at(
                node.label.start,
                format!("the name {name:?} is not UTF-8; save the file as UTF-8"),
            )
        })
    }
}

pub struct TreeFile {
    statements: Statements,
    source: Arc<Source>,
    /// Unknown until the first statement is read.
    is_nexus: Option<bool>,
    n_trees: usize,
}

impl TreeFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::with(path.display().to_string(), Statements::open(path))
    }

    pub fn from_reader(name: &str, reader: impl Read + Send + 'static) -> Result<Self> {
        Self::with(name.into(), Statements::new(Box::new(reader)))
    }

    fn with(name: String, statements: std::io::Result<Statements>) -> Result<Self> {
        let source = Arc::new(Source { name, ..Source::default() });
        let statements = statements.map_err(|error| source.error(error))?;
        Ok(Self { statements, source, is_nexus: None, n_trees: 0 })
    }

    pub fn next_tree(&mut self) -> Result<Option<TreeText>> {
        while let Some(statement) =
            self.statements.next().map_err(|error| self.source.error(error))?
        {
            let is_nexus = *self.is_nexus.get_or_insert_with(|| nexus::has_header(&statement.text));
            match nexus::command(&statement.text, is_nexus) {
                Command::Tree(start) => {
                    self.n_trees += 1;
                    let (source, number) = (self.source.clone(), self.n_trees);
                    return Ok(Some(TreeText { source, number, statement, start }));
                }
                Command::Translate(Some(translation)) => {
                    let by_token =
                        translation.iter().enumerate().map(|(i, e)| (e.0.clone(), i)).collect();
                    self.source =
                        Arc::new(Source { name: self.source.name.clone(), translation, by_token });
                }
                Command::Translate(None) => {
                    let line = statement
                        .line_at(statement.text.len() - statement.text.trim_ascii_start().len());
                    return Err(self.source.error(format!(
                        "the translate table from line {line} is not a list of tokens and names"
                    )));
                }
                Command::Other => {}
            }
        }
        Ok(None)
    }
}
