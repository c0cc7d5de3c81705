//! Streams a file, plain or gzipped, as the pieces between its semicolons.

use super::newick::{comment_end, is_quote, quote_end};
use flate2::bufread::MultiGzDecoder;
use memchr::{memchr_iter, memchr3};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

#[derive(Debug)]
pub struct Statement {
    pub text: Vec<u8>,
    /// The line on which `text` starts, from 1.
    pub line: usize,
    /// False if the file ended before a semicolon.
    pub closed: bool,
}

impl Statement {
    pub fn line_at(&self, offset: usize) -> usize {
        self.line + memchr_iter(b'\n', &self.text[..offset]).count()
    }
}

pub struct Statements {
    source: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    start: usize,
    exhausted: bool,
    line: usize,
}

impl Statements {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let gzipped = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
        Self::new(if gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
    }

    pub fn new(source: Box<dyn Read + Send>) -> io::Result<Self> {
        let mut statements =
            Self { source, buffer: Vec::new(), start: 0, exhausted: false, line: 1 };
        statements.refill()?;
        if statements.buffer.starts_with("\u{feff}".as_bytes()) {
            statements.start = 3;
        }
        if statements.buffer.iter().take(1024).any(|&byte| byte == 0) {
            return Err(io::Error::other("it is not UTF-8 text; save it as UTF-8"));
        }
        Ok(statements)
    }

    /// At least doubles what is held, so that scanning a long statement again stays linear.
    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let wanted = self.buffer.len().max(1 << 20);
        self.buffer.reserve(wanted);
        self.exhausted = match (&mut self.source).take(wanted as u64).read_to_end(&mut self.buffer)
        {
            Ok(read) => read < wanted,
            // A compressed file that is still being written ends early, like a plain one.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => true,
            Err(error) => return Err(error),
        };
        Ok(())
    }

    /// Cuts the last statement short at `offset`, and reads on from there.
    pub fn put_back(&mut self, statement: &mut Statement, offset: usize) {
        self.start -= statement.text.len() + usize::from(statement.closed) - offset;
        self.line = statement.line_at(offset);
        statement.text.truncate(offset);
        statement.closed = true;
    }

    pub fn next(&mut self) -> io::Result<Option<Statement>> {
        loop {
            let rest = &self.buffer[self.start..];
            let end = find_semicolon(rest);
            if end.is_none() && !self.exhausted {
                self.refill()?;
                continue;
            }
            if end.is_none() && rest.trim_ascii().is_empty() {
                return Ok(None);
            }
            let text = rest[..end.unwrap_or(rest.len())].to_vec();
            self.start += end.map_or(rest.len(), |end| end + 1);
            let statement = Statement { text, line: self.line, closed: end.is_some() };
            self.line = statement.line_at(statement.text.len());
            return Ok(Some(statement));
        }
    }
}

/// The first semicolon outside comments and quotes.
fn find_semicolon(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        let candidate = at + memchr::memchr(b';', &text[at..])?;
        while at <= candidate {
            let before = &text[at..candidate];
            let Some(offset) = memchr3(b'[', b'\'', b'"', before) else { return Some(candidate) };
            at += offset;
            // A quote inside a bare word, as in Cote_d'Ivoire, opens nothing.
            let opens =
                at == 0 || text[at - 1].is_ascii_whitespace() || b"(),=]".contains(&text[at - 1]);
            at = match text[at] {
                byte if !is_quote(byte) => comment_end(text, at)?,
                _ if opens => quote_end(text, at)?,
                _ => at + 1,
            };
        }
    }
}
