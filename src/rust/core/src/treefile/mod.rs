//! Tree files. The one reader takes Newick and NEXUS, plain or gzipped, one tree at a time.

mod annotation;
mod newick;
mod nexus;
mod phylo;
mod statements;
mod write;

pub use annotation::{Value, annotation_values};
pub use newick::{Newick, NewickNode};
pub use phylo::{Phylo, read_one_tree};
pub use write::{AnnotatedTree, Category, NumericAnnotation};

use crate::{Error, ErrorKind, Result};
use hashbrown::HashMap;
use nexus::{Command, Format};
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

    /// Whether the file ended before this tree's semicolon.
    pub fn is_unfinished(&self) -> bool {
        !self.statement.closed
    }

    /// What `[&R]` or `[&U]` before the tree says.
    pub fn is_rooted(&self) -> Option<bool> {
        let mut lead = self.text()[self.start..].split(|&byte| byte == b'(').next()?.windows(4);
        lead.find_map(|mark| {
            [b"[&U]", b"[&R]"].iter().position(|known| mark.eq_ignore_ascii_case(*known))
        })
        .map(|at| at == 1)
    }

    pub fn error(&self, cause: impl Display) -> Error {
        self.error_at(self.text().len() - self.text()[self.start..].trim_ascii_start().len(), cause)
    }

    fn error_at(&self, offset: usize, cause: impl Display) -> Error {
        let line = self.statement.line_at(offset);
        self.source.error(format!("line {line}, tree {}: {cause}", self.number))
    }

    /// A node's label without its quotes.
    #[inline]
    pub fn token(&self, node: &NewickNode) -> Cow<'_, [u8]> {
        newick::unquote(&self.text()[node.label.clone()])
    }

    /// Whether a node stands for a taxon: a tip, or a sampled ancestor, which has one child and a
    /// label that is in the translate table or is no number.
    pub fn is_taxon(&self, node: &NewickNode) -> bool {
        let named = |token: &[u8]| {
            self.source.by_token.contains_key(token) || fast_float2::parse::<f64, _>(token).is_err()
        };
        node.n_children == 0
            || (node.n_children == 1 && !node.label.is_empty() && named(&self.token(node)))
    }

    fn label(&self, node: &NewickNode) -> Cow<'_, [u8]> {
        let token = self.token(node);
        match self.source.by_token.get(&*token).filter(|_| node.n_children <= 1) {
            Some(&entry) => self.source.translation[entry].1[..].into(),
            None => token,
        }
    }

    /// The label; for a taxon, translated.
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
    format: Option<Format>,
    n_trees: usize,
    /// Whether a NEXUS file's last tree still awaits its `End;`.
    pub is_open: bool,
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
        Ok(Self { statements, source, format: None, n_trees: 0, is_open: false })
    }

    pub fn error(&self, cause: impl Display) -> Error {
        self.source.error(cause)
    }

    pub fn next_tree(&mut self) -> Result<Option<TreeText>> {
        while let Some(mut statement) = self.statements.next().map_err(|error| self.error(error))? {
            let format = *self.format.get_or_insert_with(|| Format::of(&statement.text));
            match nexus::command(&statement.text, format) {
                Command::Tree(start) => {
                    if let Some(offset) = swallowed_tree(&statement.text, start, format) {
                        self.statements.put_back(&mut statement, offset);
                    }
                    self.n_trees += 1;
                    self.is_open = format == Format::Nexus;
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
                    return Err(self.error(format!(
                        "the translate table from line {line} is not a list of tokens and names"
                    )));
                }
                Command::End => self.is_open = false,
                Command::Other => {}
            }
        }
        Ok(None)
    }
}

/// A damaged tree can run on into the lines after it. Gives the offset of the first of those that
/// holds a whole tree, so that the damage costs one tree and hides no others.
fn swallowed_tree(text: &[u8], start: usize, format: Format) -> Option<usize> {
    let body = text.len() - text[start..].trim_ascii_start().len();
    let mut breaks = memchr::memchr_iter(b'\n', text[body..].trim_ascii_end())
        .map(|at| body + at + 1)
        .peekable();
    let mut newick = Newick::default();
    breaks.peek()?;
    newick.parse(text, start).err()?;
    let holds_tree = |&offset: &usize| {
        let rest = &text[offset..];
        let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_end();
        let Some(line) = line.strip_suffix(b";").or((line.len() == rest.len()).then_some(line))
        else {
            return false;
        };
        matches!(nexus::command(line, format), Command::Tree(at) if newick.parse(line, at).is_ok())
    };
    breaks.find(holds_tree)
}
