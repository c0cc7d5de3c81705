//! Tells what a statement is. Of NEXUS, only `translate` and `tree` matter here.

use super::newick::{comment_end, is_quote, quote_end, unquote};

pub enum Command {
    /// A tree, whose Newick text starts at this offset.
    Tree(usize),
    /// Tokens with their names, or `None` if the table is malformed.
    Translate(Option<Vec<(Vec<u8>, Vec<u8>)>>),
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

pub fn has_header(text: &[u8]) -> bool {
    Tokens { text, at: 0 }.next().is_some_and(|word| word.eq_ignore_ascii_case(b"#NEXUS"))
}

pub fn command(text: &[u8], is_nexus: bool) -> Command {
    let mut tokens = Tokens { text, at: 0 };
    if !is_nexus {
        let blank = !text.trim_ascii_start().starts_with(b"(") && tokens.next().is_none();
        return if blank { Command::Other } else { Command::Tree(0) };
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
        _ => Command::Other,
    }
}
