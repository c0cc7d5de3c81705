//! The text of one tree, parsed without recursion into flat arrays.

use memchr::{memchr, memchr2};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Debug)]
pub struct SyntaxError {
    /// The offset of the byte at fault.
    pub at: usize,
    pub cause: String,
}

type Parsed<T> = Result<T, SyntaxError>;

fn fault<T>(at: usize, cause: impl Into<String>) -> Parsed<T> {
    Err(SyntaxError { at, cause: cause.into() })
}

#[derive(Clone, Debug)]
pub struct NewickNode {
    /// The root is its own parent.
    pub parent: u32,
    pub n_children: u32,
    /// NaN where the text gives none.
    pub length: f64,
    /// With its quotes, if it has any.
    pub label: Range<usize>,
}

/// Reusable from one tree to the next. Ranges point into the text that was parsed.
#[derive(Debug, Default)]
pub struct Newick {
    /// In preorder.
    pub nodes: Vec<NewickNode>,
    /// The inside of each `[&...]`, with its node.
    pub annotations: Vec<(u32, Range<usize>)>,
}

/// The offset after the bracket that closes the comment opening at `start`. Comments nest.
pub fn comment_end(text: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start + 1, 1);
    while depth > 0 {
        at += memchr2(b'[', b']', &text[at..])?;
        depth += if text[at] == b'[' { 1 } else { -1 };
        at += 1;
    }
    Some(at)
}

/// The offset after the quote that closes the one at `start`. A doubled quote stands for itself.
pub fn quote_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while text.get(at) == Some(&text[start]) {
        at += memchr(text[start], &text[at + 1..])? + 2;
    }
    Some(at)
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"')
}

pub fn unquote(label: &[u8]) -> Cow<'_, [u8]> {
    match label {
        [quote, inside @ .., _] if is_quote(*quote) => {
            let mut skip = false;
            let once = |byte: &u8| {
                skip = !skip && byte == quote;
                !skip
            };
            if inside.contains(quote) {
                inside.iter().copied().filter(once).collect()
            } else {
                inside.into()
            }
        }
        _ => label.into(),
    }
}

#[inline(always)]
fn ends_word(byte: u8) -> bool {
    const ENDS: [bool; 256] = {
        let mut ends = [false; 256];
        let (delimiters, mut i) = (b"(),:;[]\r\n", 0);
        while i < delimiters.len() {
            ends[delimiters[i] as usize] = true;
            i += 1;
        }
        ends
    };
    ENDS[usize::from(byte)]
}

fn word_at(text: &[u8], start: usize) -> &[u8] {
    let length = text[start..].iter().position(|&byte| ends_word(byte));
    text[start..length.map_or(text.len(), |length| start + length)].trim_ascii_end()
}

fn shown(word: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&word[..word.len().min(40)]))
}

impl Newick {
    /// Parses `text` from `start` to its end, which has no semicolon.
    pub fn parse(&mut self, text: &[u8], start: usize) -> Parsed<()> {
        self.nodes.clear();
        self.annotations.clear();
        let mut node = self.add_node(0);
        let mut at = start;
        while let Some(&byte) = text.get(at) {
            let current = &mut self.nodes[node as usize];
            match byte {
                b'(' if current.n_children > 0
                    || !current.label.is_empty()
                    || !current.length.is_nan() =>
                {
                    return fault(at, "a comma or a semicolon is missing before `(`");
                }
                b'(' => node = self.add_child(node),
                b',' | b')' if node == 0 => {
                    return fault(at, format!("`{}` lies outside all parentheses", byte as char));
                }
                b',' => {
                    let parent = current.parent;
                    node = self.add_child(parent);
                }
                b')' => node = current.parent,
                b':' if !current.length.is_nan() => return fault(at, "a branch has two lengths"),
                b':' => {
                    at = self.read_length(text, at + 1, node)?;
                    continue;
                }
                b'[' => {
                    at = self.read_comment(text, at, node)?;
                    continue;
                }
                b']' | b';' => return fault(at, format!("there is a stray `{}`", byte as char)),
                _ if byte.is_ascii_whitespace() => {}
                _ if !current.label.is_empty() || !current.length.is_nan() => {
                    return fault(
                        at,
                        format!("a comma is missing before {}", shown(word_at(text, at))),
                    );
                }
                _ => {
                    let end = if is_quote(byte) {
                        quote_end(text, at)
                    } else {
                        Some(at + word_at(text, at).len())
                    };
                    let Some(end) = end else { return fault(at, "a quote is never closed") };
                    (current.label, at) = (at..end, end);
                    continue;
                }
            }
            at += 1;
        }
        if node != 0 {
            return fault(text.len(), "a parenthesis is never closed");
        }
        if self.nodes.len() == 1 {
            return fault(start, "there is no tree in Newick or NEXUS format here");
        }
        Ok(())
    }

    #[inline(always)]
    fn add_node(&mut self, parent: u32) -> u32 {
        self.nodes.push(NewickNode { parent, n_children: 0, length: f64::NAN, label: 0..0 });
        self.nodes.len() as u32 - 1
    }

    #[inline(always)]
    fn add_child(&mut self, parent: u32) -> u32 {
        self.nodes[parent as usize].n_children += 1;
        self.add_node(parent)
    }

    fn read_comment(&mut self, text: &[u8], start: usize, node: u32) -> Parsed<usize> {
        let Some(end) = comment_end(text, start) else {
            return fault(start, "a comment is never closed");
        };
        // What stands before the first parenthesis describes the tree, not its root.
        if text[start + 1] == b'&' && self.nodes.len() > 1 {
            self.annotations.push((node, start + 2..end - 1));
        }
        Ok(end)
    }

    #[inline(always)]
    fn read_length(&mut self, text: &[u8], mut at: usize, node: u32) -> Parsed<usize> {
        loop {
            match text.get(at) {
                Some(b'[') => at = self.read_comment(text, at, node)?,
                Some(byte) if byte.is_ascii_whitespace() => at += 1,
                _ => break,
            }
        }
        let stops =
            |end: usize| text.get(end).is_none_or(|&b| ends_word(b) || b.is_ascii_whitespace());
        match fast_float2::parse_partial::<f64, _>(&text[at..]) {
            Ok((length, used)) if length.is_finite() && stops(at + used) => {
                self.nodes[node as usize].length = length;
                Ok(at + used)
            }
            _ => {
                fault(at, format!("the branch length {} is not a number", shown(word_at(text, at))))
            }
        }
    }
}
