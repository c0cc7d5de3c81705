//! Random small problems of the awkward kinds.

use jointasr_core::model::{Evidence, Layout, Posterior, Process};
use jointasr_core::random::{Rng, Seed};
use jointasr_core::tree::{Edges, Node, Tree};
use jointasr_core::{Job, Result};
use rand::RngExt;
use rand::seq::SliceRandom;

#[derive(Debug)]
pub struct Case {
    pub tree: Tree,
    pub k: usize,
    pub q: Vec<f64>,
    pub prior: Vec<f64>,
    pub evidence: Evidence<'static>,
}

/// Has polytomies and one-child nodes, with shuffled numbers and edges.
pub fn random_tree(rng: &mut Rng, n_inner: usize, zero_share: f64) -> Tree {
    let ladder = rng.random_bool(0.2);
    let inner_parent: Vec<usize> =
        (1..n_inner).map(|i| if ladder { i - 1 } else { rng.random_range(0..i) }).collect();
    let mut tip_parent = Vec::new();
    for node in 0..n_inner {
        let n_tips = rng.random_range(usize::from(!inner_parent.contains(&node))..=2)
            + usize::from(node == 0);
        tip_parent.extend(std::iter::repeat_n(node, n_tips));
    }
    tip_parent.shuffle(rng);
    let n_tips = tip_parent.len();
    let mut numbers: Vec<i32> = (0..n_inner).map(|node| (n_tips + 1 + node) as i32).collect();
    numbers[1..].shuffle(rng);
    let tips = tip_parent.iter().zip(1..).map(|(&parent, tip)| (numbers[parent], tip));
    let inner =
        inner_parent.iter().zip(&numbers[1..]).map(|(&parent, &node)| (numbers[parent], node));
    let mut edges: Vec<(i32, i32)> = tips.chain(inner).collect();
    edges.shuffle(rng);
    let (parent, child): (Vec<_>, Vec<_>) = edges.into_iter().unzip();
    // Equal lengths make ties.
    let log_lengths = if rng.random_bool(0.3) { -1.0..=-1.0 } else { -4.0..=1.0f64 };
    let length = |edge| {
        if edge > 0 && rng.random_bool(zero_share) {
            0.0
        } else {
            rng.random_range(log_lengths.clone()).exp()
        }
    };
    let length: Vec<f64> = (0..child.len()).map(length).collect();
    Tree::new(Edges { parent: &parent, child: &child, length: &length, n_tips }).unwrap()
}

/// Equal rates, F81, dense, ordered, irreversible or defective, by `kind`.
pub fn random_q(rng: &mut Rng, k: usize, kind: usize) -> Vec<f64> {
    let rates: Vec<f64> = (0..k * k).map(|_| rng.random_range(-2.0..1.0f64).exp()).collect();
    let rate = |i: usize, j: usize| match kind % 6 {
        _ if i == j => 0.0,
        0 => rates[0],
        1 => rates[j],
        2 => rates[i * k + j],
        3 if i.abs_diff(j) == 1 => rates[i * k + j],
        4 if j > i => rates[i * k + j],
        5 if j == i + 1 => rates[0],
        _ => 0.0,
    };
    (0..k * k).map(|cell| rate(cell / k, cell % k)).collect()
}

impl Case {
    /// At most about a thousand histories. The data may be impossible.
    pub fn small(seed: usize) -> Self {
        let rng = &mut Seed(1).stream(seed);
        let (k, most_inner) = [(2, 9), (2, 6), (3, 6), (4, 5), (5, 4)][seed % 5];
        let n_inner = rng.random_range(1..=most_inner);
        Self::new(rng, n_inner, k, seed / 5)
    }

    pub fn new(rng: &mut Rng, n_inner: usize, k: usize, kind: usize) -> Self {
        let zero_share = [0.0, 0.25][rng.random_range(0..2)];
        let tree = random_tree(rng, n_inner, zero_share);
        // Each state alone, then unknown, ambiguous and uncertain.
        let mut patterns: Vec<f64> =
            (0..k * k).map(|cell| f64::from(cell / k == cell % k)).collect();
        patterns.extend(vec![1.0; k]);
        patterns.extend((0..k).map(|state| f64::from(state < 2)));
        patterns.extend((0..k).map(|_| rng.random_range(0.01..1.0)));
        let n_patterns = k + 3 * rng.random_range(0..2);
        let tips: Vec<u32> = tree.tips().map(|_| rng.random_range(0..n_patterns) as u32).collect();
        let mut evidence = Evidence::new(&tree, k, patterns, |tip| tips[tip]).unwrap();
        if rng.random_bool(0.2) {
            evidence.restrict(Node::at(rng.random_range(0..n_inner)), |state| state != 1);
        }
        let flat = rng.random_bool(0.5);
        let weights: Vec<f64> =
            (0..k).map(|_| if flat { 1.0 } else { rng.random_range(0.1..1.0) }).collect();
        let prior = weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect();
        Self { q: random_q(rng, k, kind), tree, k, prior, evidence }
    }

    pub fn layout(&self) -> Layout<'_> {
        Layout::new(&self.tree, &self.evidence, Some(1e-3))
    }

    pub fn with_posterior<T>(&self, work: impl FnOnce(&Posterior) -> T) -> Result<T> {
        let (layout, job) = (self.layout(), Job::default());
        let process = Process::new(&layout, self.q.clone(), self.k, &job)?;
        Ok(work(&Posterior::new(&process, self.evidence.clone(), &self.prior)?))
    }
}
