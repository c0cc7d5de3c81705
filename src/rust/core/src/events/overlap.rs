//! What one history of a phenotype shares with every history of the genotypes.
//!
//! The genotypes' changes are listed by edge, so the cost follows the events that are shared, and
//! not all that the genotypes have.

use super::transitions::counted_edges;
use super::{Changes, PairKind, View};
use crate::tree::{Node, Tree};

const GAIN: usize = 0;
const LOSS: usize = 1;

/// For each edge, the histories that gain their trait on it, and those that lose it.
pub struct ChangeIndex {
    starts: Vec<usize>,
    histories: Vec<u32>,
    n_histories: usize,
}

impl ChangeIndex {
    pub fn new<'a>(n_nodes: usize, all: impl Iterator<Item = &'a Changes> + Clone) -> Self {
        let places = |own: &'a Changes| {
            let gains = own.gains.iter().map(|edge| 2 * edge.index() + GAIN);
            gains.chain(own.losses.iter().map(|edge| 2 * edge.index() + LOSS))
        };
        let mut starts = vec![0; 2 * n_nodes + 2];
        all.clone().flat_map(places).for_each(|place| starts[place + 2] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        // Filling moves each start one place down, to where it belongs.
        let (mut histories, mut n_histories) = (vec![0; starts[starts.len() - 1]], 0);
        for own in all {
            for place in places(own) {
                histories[starts[place + 1]] = n_histories as u32;
                starts[place + 1] += 1;
            }
            n_histories += 1;
        }
        Self { starts, histories, n_histories }
    }

    #[inline(always)]
    fn on(&self, edge: Node, change: usize) -> impl Iterator<Item = usize> {
        let place = 2 * edge.index() + change;
        self.histories[self.starts[place]..self.starts[place + 1]].iter().map(|&own| own as usize)
    }
}

/// One thread's counts, for one history of the phenotype at a time.
pub struct Overlap<'a> {
    index: &'a ChangeIndex,
    /// For each history of the genotypes, the counts that [`PairKind`] lists.
    pub counts: Vec<[u32; 4]>,
    /// The phenotype's gains, or its stretches.
    pub total: u32,
    /// By node, the number from one of the stretch that its edges down belong to.
    stretch: Vec<u32>,
    carrying: Vec<(u32, Node)>,
    /// For each history, the last stretch in which it had a gain, and either change.
    last_met: Vec<[u32; 2]>,
}

impl<'a> Overlap<'a> {
    pub fn new(index: &'a ChangeIndex) -> Self {
        let (stretch, carrying, last_met) = Default::default();
        Self {
            index,
            counts: vec![[0; 4]; index.n_histories],
            total: 0,
            stretch,
            carrying,
            last_met,
        }
    }

    pub fn count(&mut self, kind: PairKind, tree: &Tree, phenotype: &[u16]) {
        self.counts.fill([0; 4]);
        self.total = 0;
        match kind {
            PairKind::Synchronous => self.count_synchronous(tree, phenotype),
            PairKind::Downstream => self.count_downstream(tree, phenotype),
        }
    }

    fn count_synchronous(&mut self, tree: &Tree, phenotype: &[u16]) {
        for (edge, _, to) in counted_edges(tree, phenotype).filter(|edge| edge.1 != edge.2) {
            let (same, other) = if to == View::PRESENT { (GAIN, LOSS) } else { (LOSS, GAIN) };
            self.total += u32::from(same == GAIN);
            self.index.on(edge, same).for_each(|history| self.counts[history][same] += 1);
            self.index.on(edge, other).for_each(|history| self.counts[history][2] += 1);
        }
    }

    fn count_downstream(&mut self, tree: &Tree, phenotype: &[u16]) {
        self.stretch.clear();
        self.stretch.resize(tree.n_nodes(), 0);
        self.carrying.clear();
        for (edge, ..) in counted_edges(tree, phenotype).filter(|e| e.1 & e.2 == View::PRESENT) {
            let parent = tree.parent[edge];
            if self.stretch[parent] == 0 {
                self.total += 1;
                self.stretch[parent] = self.total;
            }
            self.stretch[edge] = self.stretch[parent];
            if self.index.on(edge, GAIN).chain(self.index.on(edge, LOSS)).next().is_some() {
                self.carrying.push((self.stretch[edge], edge));
            }
        }
        self.carrying.sort_unstable_by_key(|edge| edge.0);
        self.last_met.clear();
        self.last_met.resize(self.counts.len(), [0; 2]);
        for &(stretch, edge) in &self.carrying {
            let is_new = |last: &mut u32| u32::from(std::mem::replace(last, stretch) != stretch);
            for history in self.index.on(edge, GAIN) {
                let (counts, [with_gain, with_either]) =
                    (&mut self.counts[history], &mut self.last_met[history]);
                counts[GAIN] += 1;
                counts[2] += is_new(with_gain);
                counts[3] += is_new(with_either);
            }
            for history in self.index.on(edge, LOSS) {
                self.counts[history][LOSS] += 1;
                self.counts[history][3] += is_new(&mut self.last_met[history][1]);
            }
        }
    }
}
