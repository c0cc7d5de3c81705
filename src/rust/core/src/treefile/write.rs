//! One annotated tree as NEXUS, with the keys that TreeAnnotator writes.

use crate::error::intact;
use crate::tree::{Drawing, Node, Tree};
use crate::{ErrorKind, Job, Result};
use rayon::prelude::*;
use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::Write as _;
use std::path::Path;

/// A number at each node, in ape's order: its centre, median, and interval. NaN where there is
/// none.
pub struct NumericAnnotation<'a> {
    pub key: String,
    pub parts: [&'a [f64]; 4],
}

/// The values that nodes have, with their probabilities: by ape's number, the commonest first.
pub struct Category<'a> {
    pub key: String,
    pub node: &'a [i32],
    pub value: Vec<String>,
    pub probability: &'a [f64],
}

pub struct AnnotatedTree<'a> {
    pub tree: &'a Tree,
    /// By ape's number. They may be negative, or NaN for none.
    pub length: &'a [f64],
    pub tip_labels: &'a [String],
    pub rooted: bool,
    pub support: &'a [f64],
    /// What the key of an interval calls its level, such as `95%`.
    pub level: &'a str,
    pub numbers: Vec<NumericAnnotation<'a>>,
    pub categories: Vec<Category<'a>>,
}

/// Text is made for this many nodes in one task.
const BATCH: usize = 4096;

/// Shows as the shortest text that reads back exactly.
#[derive(Clone, Copy)]
struct Exact(f64);

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = self.0 == 0.0 || (1e-5..1e15).contains(&self.0.abs());
        if is_plain { write!(f, "{}", self.0) } else { write!(f, "{:e}", self.0) }
    }
}

macro_rules! put {
    ($text:expr, $($format:tt)*) => {
        write!($text, $($format)*).expect("a string takes any text")
    };
}

fn quoted(text: &str, quote: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}

/// What comes before the annotations of a node.
#[derive(Clone, Copy)]
enum Lead {
    /// A comma unless it is the first tip, this many opening parentheses, and the tip's number.
    Tip(bool, u32),
    Close,
}

impl AnnotatedTree<'_> {
    /// The file is not touched until all its text is ready.
    pub fn write(&self, path: &Path, job: &Job) -> Result<()> {
        let pieces = self.nexus(job)?;
        let put =
            |mut file: File| pieces.iter().try_for_each(|text| file.write_all(text.as_bytes()));
        File::create(path).and_then(put).map_err(|error| {
            ErrorKind::File.error(format!("Cannot write {}: {error}.", path.display()))
        })
    }

    /// The text of the file, in pieces.
    fn nexus(&self, job: &Job) -> Result<Vec<String>> {
        let n_nodes = self.tree.n_nodes();
        let mut by_node = self.numbers.iter().flat_map(|own| own.parts);
        let sized = [self.length, self.support].iter().all(|values| values.len() == n_nodes)
            && by_node.all(|values| values.len() == n_nodes);
        let whole = |own: &Category| {
            own.node.len() == own.value.len() && own.node.len() == own.probability.len()
        };
        intact(sized && self.categories.iter().all(whole), "table of nodes")?;
        let write = |nodes: &[(Node, Lead)]| {
            let mut text = String::new();
            nodes.iter().for_each(|&(node, lead)| self.put_node(node, lead, &mut text));
            job.check().map(|()| text)
        };
        let mut pieces = vec![self.header()];
        pieces.extend(self.postorder().par_chunks(BATCH).map(write).collect::<Result<Vec<_>>>()?);
        pieces.push(";\nEnd;\n".into());
        Ok(pieces)
    }

    fn header(&self) -> String {
        let names: Vec<String> = self.tip_labels.iter().map(|name| quoted(name, "'")).collect();
        let mut text = String::new();
        put!(text, "#NEXUS\n\nBegin taxa;\n\tDimensions ntax={};\n\tTaxlabels\n", names.len());
        names.iter().for_each(|name| put!(text, "\t\t{name}\n"));
        text.push_str("\t\t;\nEnd;\n\nBegin trees;\n\tTranslate\n");
        for (number, name) in (1..).zip(&names) {
            put!(text, "\t\t{number} {name}{}\n", if number < names.len() { "," } else { "" });
        }
        put!(text, "\t\t;\ntree TREE1 = [&{}] ", if self.rooted { 'R' } else { 'U' });
        text
    }

    /// The nodes as Newick has them, with children by their lowest tip number, as they are drawn.
    fn postorder(&self) -> Vec<(Node, Lead)> {
        let drawing = Drawing::new(self.tree);
        let own = |node: Node| self.tree.ape[node].index();
        let mut opening = vec![0; self.tree.n_tips() + 1];
        self.tree.inner().for_each(|node| opening[drawing.first_row[own(node)] as usize] += 1);
        let mut nodes: Vec<Node> = Node::range(0..self.tree.n_nodes()).collect();
        nodes.par_sort_by_cached_key(|&node| {
            (drawing.first_row[own(node)] + drawing.n_tips[own(node)], -drawing.level[own(node)])
        });
        let lead = |node: Node| match drawing.first_row[own(node)] as usize {
            row if self.tree.is_tip(node) => Lead::Tip(row > 1, opening[row]),
            _ => Lead::Close,
        };
        nodes.into_iter().map(|node| (node, lead(node))).collect()
    }

    fn put_node(&self, node: Node, lead: Lead, text: &mut String) {
        let number = self.tree.ape[node];
        match lead {
            Lead::Tip(comma, opening) => {
                text.extend(comma.then_some(','));
                text.extend(std::iter::repeat_n('(', opening as usize));
                put!(text, "{number}");
            }
            Lead::Close => text.push(')'),
        }
        let start = text.len();
        if !self.tree.is_tip(node) {
            put!(text, ",posterior={}", Exact(self.support[number.index()]));
        }
        for NumericAnnotation { key, parts } in &self.numbers {
            let [centre, median, lower, upper] = parts.map(|values| Exact(values[number.index()]));
            if !centre.0.is_nan() {
                put!(text, ",{key}={centre},{key}_median={median}");
                put!(text, ",{key}_{}_HPD={{{lower},{upper}}}", self.level);
            }
        }
        self.categories.iter().for_each(|category| category.put(number.0 as i32, text));
        if text.len() > start {
            text.replace_range(start..=start, "[&");
            text.push(']');
        }
        if !self.length[number.index()].is_nan() {
            put!(text, ":{}", Exact(self.length[number.index()]));
        }
    }
}

impl Category<'_> {
    fn put(&self, number: i32, text: &mut String) {
        let first = self.node.partition_point(|&node| node < number);
        let rows = first..first + self.node[first..].partition_point(|&node| node == number);
        let values: Vec<_> = self.value[rows.clone()].iter().map(|own| quoted(own, "\"")).collect();
        let shares: Vec<_> = self.probability[rows].iter().map(|&p| Exact(p).to_string()).collect();
        if let (Some(value), Some(share), key) = (values.first(), shares.first(), &self.key) {
            put!(text, ",{key}={value},{key}.prob={share}");
            put!(
                text,
                ",{key}.set={{{}}},{key}.set.prob={{{}}}",
                values.join(","),
                shares.join(",")
            );
        }
    }
}
