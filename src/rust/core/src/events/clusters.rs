//! Tips as singletons, members of clusters, and revertants (Gontjes et al., phyloAMR).
//!
//! A tip is grouped with the nearest change above it, or with the root. If its own edge and its
//! parent's both change, it joins the group of its grandparent.

use super::{NO_STATE, Tracer, View};
use crate::Result;
use crate::histories::HistorySet;
use crate::tree::{ApeNode, Node, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    Paper,
    /// Where the grandparent's own edge changes too, phyloAMR keys the tip to the nearest higher
    /// ancestor whose edge does not, or to the root if no higher edge changes.
    PhyloAmr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Unknown,
    Absent,
    Revertant,
    Singleton,
    Cluster,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterCounts {
    pub singletons: u32,
    pub singleton_isolates: u32,
    pub clusters: u32,
    pub cluster_isolates: u32,
    /// Of the clusters; zero if there is none.
    pub median_size: f64,
    pub revertant_isolates: u32,
    pub revertant_clusters: u32,
}

#[derive(Clone, Copy, Default)]
struct Group {
    size: u32,
    host: u32,
    several_hosts: bool,
}

pub struct Classifier<'a> {
    tree: &'a Tree,
    /// By tip, in traversal order.
    hosts: &'a [u32],
    rules: Rules,
    nearest_change: Vec<Node>,
    /// By the node that a group is keyed to, then absent or present.
    groups: Vec<[Group; 2]>,
    /// The tips that belong to a group, with its key and their call. The others are absent or
    /// unknown.
    members: Vec<(Node, Node, Call)>,
}

impl<'a> Classifier<'a> {
    pub fn new(tree: &'a Tree, hosts: &'a [u32], rules: Rules) -> Self {
        let (nearest_change, groups) =
            (vec![Node::ROOT; tree.n_inner()], vec![[Group::default(); 2]; tree.n_nodes()]);
        Self { tree, hosts, rules, nearest_change, groups, members: Vec::new() }
    }

    /// The tips that the last history made revertants, singletons or members of clusters.
    fn called(&self) -> impl Iterator<Item = (Node, Node, Call)> {
        self.members.iter().copied().filter(|member| member.2 != Call::Absent)
    }

    fn key_by_grandparent(&self, grandparent: Node) -> Node {
        let parent = &self.tree.parent;
        let changes = |node: Node| node != Node::ROOT && self.nearest_change[node] == node;
        if self.rules == Rules::Paper || !changes(grandparent) {
            return self.nearest_change[grandparent];
        }
        let mut key = parent[grandparent];
        if self.nearest_change[key] == Node::ROOT {
            return Node::ROOT;
        }
        while changes(key) {
            key = parent[key];
        }
        key
    }

    /// `states` is absent or present for each node. Fills `members`.
    pub fn classify(&mut self, states: &[u16]) -> ClusterCounts {
        let tree = self.tree;
        for node in Node::range(1..tree.n_inner()) {
            let parent = tree.parent[node];
            self.nearest_change[node] =
                if states[node] == states[parent] { self.nearest_change[parent] } else { node };
        }
        self.members.clear();
        for (tip, &host) in tree.tips().zip(self.hosts) {
            let (state, parent) = (states[tip], tree.parent[tip]);
            let above = self.nearest_change[parent];
            let key = match state {
                NO_STATE => continue,
                View::ABSENT if state == states[parent] && above == Node::ROOT => continue,
                _ if state == states[parent] => above,
                _ if above == parent && parent != Node::ROOT => {
                    self.key_by_grandparent(tree.parent[parent])
                }
                _ => tip,
            };
            let group = &mut self.groups[key][usize::from(state)];
            group.several_hosts |= group.size > 0 && group.host != host;
            (group.size, group.host) = (group.size + 1, host);
            self.members.push((tip, key, Call::Absent));
        }
        for (tip, key, call) in &mut self.members {
            let group = self.groups[*key][usize::from(states[*tip])];
            *call = match states[*tip] {
                View::PRESENT if group.several_hosts => Call::Cluster,
                View::PRESENT => Call::Singleton,
                _ if key == tip || group.size > 1 => Call::Revertant,
                _ => Call::Absent,
            };
        }
        let (mut counts, mut sizes) = (ClusterCounts::default(), Vec::new());
        for &(tip, key, call) in &self.members {
            // The first member takes the group, and leaves it empty for the next history.
            let size = std::mem::take(&mut self.groups[key][usize::from(states[tip])]).size;
            match call {
                Call::Cluster if size > 0 => sizes.push(size),
                Call::Singleton => {
                    counts.singletons += u32::from(size > 0);
                    counts.singleton_isolates += size;
                }
                Call::Revertant => {
                    counts.revertant_clusters += u32::from(size > 1);
                    counts.revertant_isolates += size;
                }
                _ => {}
            }
        }
        sizes.sort_unstable();
        let middle = |twice: usize| sizes.get(twice / 2).map_or(0.0, |&size| f64::from(size));
        counts.median_size = 0.5 * (middle(sizes.len().saturating_sub(1)) + middle(sizes.len()));
        ClusterCounts {
            clusters: sizes.len() as u32,
            cluster_isolates: sizes.iter().sum(),
            ..counts
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TipCall {
    pub call: Call,
    /// The node that its group is keyed to.
    pub group: Option<ApeNode>,
    /// The weight of the histories that make it a revertant, a singleton, and a member of a
    /// cluster.
    pub shares: [f64; 3],
}

/// For each tip in ape's order: its call in the history `shown`, and its shares over all.
pub fn call_tips(
    (tracer, set): (&Tracer, &HistorySet),
    weights: &[f64],
    (hosts, rules): (&[u32], Rules),
    shown: usize,
) -> Result<Vec<TipCall>> {
    let tree = tracer.tree();
    let init = || (Classifier::new(tree, hosts, rules), vec![[0.0; 3]; tree.n_tips()]);
    let parts = tracer.fold(set, init, |(classifier, shares), history, states| {
        classifier.classify(states);
        for (tip, _, call) in classifier.called() {
            shares[tree.ape[tip].index()][call as usize - Call::Revertant as usize] +=
                weights[history];
        }
    })?;
    let (mut classifier, mut tips) = (Classifier::new(tree, hosts, rules), Vec::new());
    tracer.each(set, shown..shown + 1, |_, states| {
        let plain = |(at, &tip): (usize, &Node)| TipCall {
            call: if states[tip] == NO_STATE { Call::Unknown } else { Call::Absent },
            group: None,
            shares: [0, 1, 2].map(|call| parts.iter().map(|part| part.1[at][call]).sum()),
        };
        tips = tree.tips_by_number().iter().enumerate().map(plain).collect();
        classifier.classify(states);
    })?;
    for (tip, key, call) in classifier.called() {
        let own = &mut tips[tree.ape[tip].index()];
        (own.call, own.group) = (call, Some(tree.ape[key]));
    }
    Ok(tips)
}
