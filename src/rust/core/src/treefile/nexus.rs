//! Tells what a statement is. Of NEXUS, only `translate`, `tree` and `end` matter here.

use super::newick::{comment_end, is_quote, quote_end, unquote};

pub enum Command {
    /// A tree, whose Newick text starts at this offset.
    Tree(usize),
    /// Tokens with their names, or `None` if the table is malformed.
    Translate(Option<Vec<(Vec<u8>, Vec<u8>)>>),
    End,
    Other,
}

/// Words, quoted names, `,` and `=`, without the comments between them.
struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let text = self.text;
        loop {
            let start = self.at;
            self.at = match *text.get(start)? {
                b'[' => comment_end(text, start).unwrap_or(text.len()),
                byte if is_quote(byte) => quote_end(text, start).unwrap_or(text.len()),
                byte if byte.is_ascii_whitespace() || b",=".contains(&byte) => start + 1,
                _ => {
                    let ends = |byte: &u8| byte.is_ascii_whitespace() || b",=[".contains(byte);
                    text[start..].iter().position(ends).map_or(text.len(), |length| start + length)
                }
            };
            if text[start] != b'[' && !text[start].is_ascii_whitespace() {
                return Some(&text[start..self.at]);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Newick,
    Nexus,
    /// RevBayes: columns separated by tabs under a header, one of them a tree.
    Log,
}

impl Format {
    /// From a file's first statement.
    pub fn of(text: &[u8]) -> Self {
        let header =
            text.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
        match (Tokens { text, at: 0 }).next() {
            Some(word) if word.eq_ignore_ascii_case(b"#NEXUS") => Self::Nexus,
            _ if header.contains(&b'\t') && !header.contains(&b'(') && log_tree(text).is_some() => {
                Self::Log
            }
            _ => Self::Newick,
        }
    }
}

fn log_tree(text: &[u8]) -> Option<usize> {
    text.windows(2).position(|pair| pair == b"\t(" || pair == b"\t[")
}

pub fn command(text: &[u8], format: Format) -> Command {
    let mut tokens = Tokens { text, at: 0 };
    match format {
        Format::Newick if text.trim_ascii_start().starts_with(b"(") || tokens.next().is_some() => {
            return Command::Tree(0);
        }
        Format::Log => return log_tree(text).map_or(Command::Other, Command::Tree),
        Format::Newick => return Command::Other,
        Format::Nexus => {}
    }
    match tokens.next().map(<[u8]>::to_ascii_lowercase).as_deref() {
        Some(b"tree" | b"utree") => {
            tokens.find(|&token| token == b"=");
            Command::Tree(tokens.at)
        }
        Some(b"translate") => {
            let tokens: Vec<&[u8]> = tokens.collect();
            let entry = |words: &[&[u8]]| match words {
                [token, name] => Some((unquote(token).into_owned(), unquote(name).into_owned())),
                // ape writes names with spaces and no quotes.
                [token, name @ ..] if !name.is_empty() => Some((token.to_vec(), name.join(&b' '))),
                _ => None,
            };
            let entries = tokens.split(|&token| token == b",").filter(|words| !words.is_empty());
            Command::Translate(entries.map(entry).collect())
        }
        Some(b"end" | b"endblock") => Command::End,
        // The remains of a tree whose beginning is lost.
        Some([first, ..])
            if (first.is_ascii_digit() || b"(),:.".contains(first)) && text.contains(&b')') =>
        {
            Command::Tree(0)
        }
        _ => Command::Other,
    }
}
