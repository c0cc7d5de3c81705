//! Many histories in little memory.
//!
//! Each is stored as its differences from a reference, or bit-packed where that is shorter. Equal
//! histories have equal bytes. Saved objects hold these bytes, so `docs/formats.md` specifies them.

use crate::error::{Error, intact};
use crate::model::State;
use crate::tree::Node;
use crate::{Job, Result};
use rayon::prelude::*;
use std::borrow::Cow;

/// A node and its state, where that is not the reference's.
pub type Difference = (Node, State);

const SPARSE: u8 = 0;
const PACKED: u8 = 1;

#[derive(Clone, Debug)]
pub struct HistorySet<'a> {
    /// For each internal node, in traversal order.
    pub reference: Cow<'a, [State]>,
    pub n_states: usize,
    pub bytes: Cow<'a, [u8]>,
    /// Where the bytes of each history end.
    pub ends: Vec<usize>,
}

impl<'a> HistorySet<'a> {
    pub fn new(reference: impl Into<Cow<'a, [State]>>, n_states: usize) -> Self {
        Self { reference: reference.into(), n_states, bytes: Vec::new().into(), ends: Vec::new() }
    }

    /// A set from storage. Each history is checked when it is read.
    pub fn stored(
        reference: Vec<State>,
        n_states: usize,
        bytes: &'a [u8],
        ends: Vec<usize>,
    ) -> Result<Self> {
        intact(reference.iter().all(|state| state.index() < n_states), "best history")?;
        intact(
            ends.is_sorted() && ends.last().unwrap_or(&0) == &bytes.len(),
            "store of histories",
        )?;
        Ok(Self { reference: reference.into(), n_states, bytes: bytes.into(), ends })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn encoded(&self, history: usize) -> &[u8] {
        &self.bytes
            [history.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[history]]
    }

    pub fn push_encoded(&mut self, encoded: &[u8]) {
        self.bytes.to_mut().extend_from_slice(encoded);
        self.ends.push(self.bytes.len());
    }

    pub fn subset(&self, histories: impl IntoIterator<Item = usize>) -> HistorySet<'static> {
        let mut subset = HistorySet::new(self.reference.to_vec(), self.n_states);
        histories.into_iter().for_each(|history| subset.push_encoded(self.encoded(history)));
        subset
    }

    /// For each history, the first that equals it.
    pub fn first_equal(&self) -> Vec<usize> {
        first_equal((0..self.len()).map(|history| self.encoded(history)))
    }

    fn state_bits(&self) -> usize {
        self.n_states.max(2).next_power_of_two().trailing_zeros() as usize
    }

    fn packed_size(&self) -> usize {
        (self.reference.len() * self.state_bits()).div_ceil(8)
    }

    /// `differences` are in node order.
    pub fn push(&mut self, differences: &[Difference]) {
        let (bits, packed_size) = (self.state_bits(), self.packed_size());
        let bytes = self.bytes.to_mut();
        let start = bytes.len();
        bytes.push(SPARSE);
        let mut next = 0;
        for &(node, state) in differences.iter().take(packed_size + 1) {
            let mut code = u64::from(node.0 - next) << bits | u64::from(state.0);
            while code >= 0x80 {
                bytes.push(code as u8 | 0x80);
                code >>= 7;
            }
            bytes.push(code as u8);
            next = node.0 + 1;
        }
        if bytes.len() - start - 1 > packed_size {
            bytes.truncate(start);
            bytes.push(PACKED);
            // Two spare bytes let every state be written as three.
            bytes.resize(start + 1 + packed_size + 2, 0);
            for &(node, state) in differences {
                let at = node.index() * bits;
                let code = u32::from(state.0 ^ self.reference[node.index()].0) << (at % 8);
                let slots = &mut bytes[start + 1 + at / 8..][..3];
                slots.iter_mut().zip(code.to_le_bytes()).for_each(|(slot, byte)| *slot |= byte);
            }
            bytes.truncate(start + 1 + packed_size);
        }
        self.ends.push(bytes.len());
    }

    /// `states` has one for each internal node.
    pub fn push_states(&mut self, states: impl Iterator<Item = State>) {
        let pairs = states.zip(self.reference.iter()).enumerate();
        let differing = pairs.filter(|(_, (state, reference))| state != *reference);
        self.push(&differing.map(|(node, (state, _))| (Node::at(node), state)).collect::<Vec<_>>());
    }

    /// Appends a history's differences to `out`, in node order.
    pub fn differences(&self, history: usize, out: &mut Vec<Difference>) -> Result<()> {
        let damaged = || Error::damaged("store of histories");
        let (bits, reference) = (self.state_bits(), &*self.reference);
        let mask = (1 << bits) - 1;
        let mut add = |node: usize, state: usize| match reference.get(node) {
            Some(usual) if state < self.n_states && state != usual.index() => {
                out.push((Node::at(node), State::at(state)));
                Ok(())
            }
            _ => Err(damaged()),
        };
        match self.encoded(history) {
            [SPARSE, codes @ ..] => {
                let (mut next, mut code, mut shift) = (0, 0, 0);
                for &byte in codes {
                    code |= usize::from(byte & 0x7f) << shift;
                    shift += 7;
                    if byte < 0x80 || shift > 42 {
                        next += (code >> bits) + 1;
                        add(next - 1, code & mask)?;
                        (code, shift) = (0, 0);
                    }
                }
                intact(shift == 0, "store of histories")
            }
            [PACKED, packed @ ..] if packed.len() == self.packed_size() => {
                let (mut bytes, mut window, mut held) = (packed.iter(), 0, 0);
                for (node, usual) in reference.iter().enumerate() {
                    while held < bits {
                        window |= usize::from(*bytes.next().ok_or_else(damaged)?) << held;
                        held += 8;
                    }
                    if window & mask != 0 {
                        add(node, (window & mask) ^ usual.index())?;
                    }
                    (window, held) = (window >> bits, held - bits);
                }
                Ok(())
            }
            _ => Err(damaged()),
        }
    }

    pub fn unpacker(&self) -> Unpacker<'_> {
        Unpacker { set: self, states: self.reference.to_vec(), differences: Vec::new() }
    }

    /// Calls `visit` on every history in parallel, with scratch space made by `init`.
    pub fn map<S, T: Send>(
        &self,
        job: &Job,
        init: impl Fn() -> S + Sync + Send,
        visit: impl Fn(&mut S, usize, &Unpacker) -> T + Sync + Send,
    ) -> Result<Vec<T>> {
        job.begin(self.len());
        // Few, long tasks: each copies the reference.
        let per_task = self.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        ((0..self.len()).into_par_iter().with_min_len(per_task))
            .map_init(
                || (self.unpacker(), init()),
                |(unpacker, scratch), history| {
                    unpacker.load(history)?;
                    job.advance(1)?;
                    Ok(visit(scratch, history, unpacker))
                },
            )
            .collect()
    }

    /// The share of `weights` that has each state, by internal node and then state.
    pub fn frequencies(&self, weights: &[f64]) -> Result<Vec<f64>> {
        intact(weights.len() == self.len(), "list of weights")?;
        let (k, total) = (self.n_states, weights.iter().sum::<f64>());
        let mut shares = vec![0.0; self.reference.len() * k];
        let mut unpacker = self.unpacker();
        for (history, weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight > 0.0) {
            unpacker.load(history)?;
            for &(node, state) in &unpacker.differences {
                shares[node.index() * k + state.index()] += weight / total;
            }
        }
        for (row, usual) in shares.chunks_exact_mut(k).zip(self.reference.iter()) {
            row[usual.index()] = (1.0 - row.iter().sum::<f64>()).max(0.0);
        }
        Ok(shares)
    }
}

/// Holds one history of a set in both forms. Loading costs its differences, not the tree.
pub struct Unpacker<'a> {
    set: &'a HistorySet<'a>,
    pub states: Vec<State>,
    pub differences: Vec<Difference>,
}

impl Unpacker<'_> {
    pub fn load(&mut self, history: usize) -> Result<()> {
        self.replace(|set, differences| set.differences(history, differences))
    }

    /// Holds the history whose differences `fill` appends.
    pub fn replace(
        &mut self,
        fill: impl FnOnce(&HistorySet, &mut Vec<Difference>) -> Result<()>,
    ) -> Result<()> {
        self.differences
            .drain(..)
            .for_each(|(node, _)| self.states[node] = self.set.reference[node.index()]);
        fill(self.set, &mut self.differences)?;
        self.differences.iter().for_each(|&(node, state)| self.states[node] = state);
        Ok(())
    }
}

/// For each item, the place of the first that equals it.
pub fn first_equal<T: Eq + std::hash::Hash>(items: impl ExactSizeIterator<Item = T>) -> Vec<usize> {
    let mut seen = hashbrown::HashMap::with_capacity(items.len());
    items.enumerate().map(|(place, item)| *seen.entry(item).or_insert(place)).collect()
}
