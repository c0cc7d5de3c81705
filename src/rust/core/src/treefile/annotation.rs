//! The inside of a comment such as `[&rate=0.3,host="bat",location={1.5,2}]`.

use super::newick::{is_quote, quote_end, unquote};
use std::borrow::Cow;

/// A longer vector is a list of events or the like, whose places mean nothing across trees.
const MOST_COMPONENTS: usize = 16;

pub enum Value<'a> {
    Number(f64),
    Text(Cow<'a, [u8]>),
}

/// Splits at the commas outside quotes and braces.
fn entries(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (mut at, mut depth) = (0, 0);
        while text.get(at).is_some_and(|&byte| byte != b',' || depth > 0) {
            depth += i32::from(text[at] == b'{') - i32::from(text[at] == b'}');
            at = if is_quote(text[at]) { quote_end(text, at).unwrap_or(at + 1) } else { at + 1 };
        }
        let entry = Some(text[..at].trim_ascii()).filter(|_| !text.is_empty());
        text = &text[text.len().min(at + 1)..];
        entry
    })
}

/// Visits each key with its component, from one for a vector of numbers and else zero, and its
/// value. Nested lists and NHX comments are passed over.
pub fn annotation_values<'a>(text: &'a [u8], mut visit: impl FnMut(&'a [u8], usize, Value<'a>)) {
    let number = |text: &[u8]| fast_float2::parse::<f64, _>(text).ok();
    for entry in entries(text).filter(|_| !text.starts_with(b"&")) {
        let Some(equals) = memchr::memchr(b'=', entry) else { continue };
        let (key, value) = (entry[..equals].trim_ascii(), entry[equals + 1..].trim_ascii());
        match value {
            [b'{', inside @ .., b'}']
                if inside.contains(&b'{') || entries(inside).count() > MOST_COMPONENTS => {}
            [b'{', inside @ .., b'}'] if entries(inside).all(|part| number(part).is_some()) => {
                (1..)
                    .zip(entries(inside).filter_map(number))
                    .for_each(|(at, x)| visit(key, at, Value::Number(x)));
            }
            _ => visit(
                key,
                0,
                number(value).map_or_else(|| Value::Text(unquote(value)), Value::Number),
            ),
        }
    }
}
