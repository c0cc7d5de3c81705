//! One tree in the form that a sample stores.
//!
//! A tree is its taxa from left to right, and for each gap between two neighbours the clade of
//! their last common ancestor. Nodes with one child have no gap, and so vanish.

use super::annotations::Annotations;
use super::keys::Key;
use super::{NONE, Outline};

/// One tree, ready to be added. This much can be done in parallel.
pub struct Flattened {
    pub order: Vec<i32>,
    pub gaps: Vec<(Key, u32)>,
    pub height: Vec<f64>,
    pub is_resolved: bool,
    pub annotations: Annotations,
}

/// Why a tree does not belong to a sample.
pub enum Misfit {
    Repeats(u32),
    Lacks(u32),
    SomeLengthsMissing,
}

impl Misfit {
    pub fn describe(&self, taxa: &[String]) -> String {
        match *self {
            Self::Repeats(taxon) => format!("it has the taxon {:?} twice", taxa[taxon as usize]),
            Self::Lacks(taxon) => format!(
                "its taxa differ from the first tree's: it lacks {:?}",
                taxa[taxon as usize]
            ),
            Self::SomeLengthsMissing => "only some of its branches have lengths".into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Span {
    key: Key,
    size: u32,
    start: u32,
    next: u32,
    depth: f64,
}

impl Flattened {
    /// Also gives the slot of each of the outline's nodes, or [`NONE`].
    pub fn new(outline: &Outline, n_taxa: usize, rooted: bool) -> Result<(Self, Vec<u32>), Misfit> {
        let mut seen = vec![false; n_taxa];
        let mut taxa = outline.taxon.iter().copied().filter(|&taxon| taxon != NONE);
        if let Some(taxon) = taxa.find(|&taxon| std::mem::replace(&mut seen[taxon as usize], true))
        {
            return Err(Misfit::Repeats(taxon));
        }
        if let Some(taxon) = seen.iter().position(|&seen| !seen) {
            return Err(Misfit::Lacks(taxon as u32));
        }
        let has_lengths = !outline.length[1..].iter().any(|length| length.is_nan());
        if !has_lengths && outline.length[1..].iter().any(|&length| length > 0.0) {
            return Err(Misfit::SomeLengthsMissing);
        }
        let (mut flat, slots) = if rooted {
            Self::of(outline, n_taxa)
        } else {
            let (turned, origin) = outline.rooted_at(0);
            let (flat, turned_slots) = Self::of(&turned, n_taxa);
            let mut slots = vec![NONE; outline.n_nodes()];
            origin
                .iter()
                .zip(turned_slots)
                .filter(|pair| *pair.0 != NONE)
                .for_each(|(&node, slot)| slots[node as usize] = slot);
            (flat, slots)
        };
        if !has_lengths {
            flat.height.fill(f64::NAN);
        }
        Ok((flat, slots))
    }

    fn of(outline: &Outline, n_taxa: usize) -> (Self, Vec<u32>) {
        let n_nodes = outline.n_nodes();
        let mut spans = vec![Span::default(); n_nodes];
        for node in (1..n_nodes).rev() {
            if outline.taxon[node] != NONE {
                (spans[node].key, spans[node].size) =
                    (Key::of_taxon(outline.taxon[node] as usize), 1);
            }
            let (own, parent) = (spans[node], &mut spans[outline.parent[node] as usize]);
            (parent.key, parent.size) = (parent.key.plus(own.key), parent.size + own.size);
        }
        let (order, gaps, height) =
            (vec![0; n_taxa], vec![Default::default(); n_taxa - 1], vec![0.0; 2 * n_taxa - 1]);
        let mut flat =
            Self { order, gaps, height, is_resolved: true, annotations: Annotations::default() };
        let (mut slots, mut deepest) = (vec![NONE; n_nodes], f64::NEG_INFINITY);
        for node in 1..n_nodes {
            let above = outline.parent[node] as usize;
            let (parent, size) = (spans[above], spans[node].size);
            let (start, depth) = (parent.next, parent.depth + outline.length[node]);
            spans[above].next += size;
            spans[node] = Span { start, next: start, depth, ..spans[node] };
            if start > parent.start && size > 0 {
                flat.is_resolved &= std::mem::replace(&mut slots[above], start - 1) == NONE;
                flat.gaps[start as usize - 1] = (parent.key, parent.size);
                flat.height[start as usize - 1] = parent.depth;
            }
            if outline.taxon[node] != NONE {
                slots[node] = n_taxa as u32 - 1 + start;
                flat.order[start as usize] = outline.taxon[node] as i32;
                flat.height[slots[node] as usize] = depth;
                deepest = deepest.max(depth);
            }
        }
        flat.height.iter_mut().for_each(|value| *value = deepest - *value);
        (flat, slots)
    }
}
