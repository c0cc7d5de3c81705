use crate::cases::random_tree;
use jointasr_core::events::{Classifier, ClusterCounts, NO_STATE, Rules, introductions};
use jointasr_core::random::Seed;
use jointasr_core::tree::{Node, Tree};
use rand::RngExt;
use std::collections::BTreeMap;

/// The rules as they are stated, one tip at a time.
fn naive_clusters(tree: &Tree, states: &[u16], hosts: &[u32]) -> ClusterCounts {
    let changes = |node: Node| states[node] != states[tree.parent[node]];
    let mut groups: BTreeMap<(Node, u16), Vec<u32>> = BTreeMap::new();
    for (tip, &host) in tree.tips().zip(hosts).filter(|(tip, _)| states[*tip] != NO_STATE) {
        let mut key = if changes(tip) && changes(tree.parent[tip]) {
            tree.parent[tree.parent[tip]]
        } else {
            tip
        };
        while key != Node::ROOT && !changes(key) {
            key = tree.parent[key];
        }
        if states[tip] == 1 || key != Node::ROOT || changes(tip) {
            groups.entry((key, states[tip])).or_default().push(host);
        }
    }
    let (mut counts, mut sizes) = (ClusterCounts::default(), Vec::new());
    for ((key, state), hosts) in groups {
        let size = hosts.len() as u32;
        if state == 1 && hosts.iter().any(|&host| host != hosts[0]) {
            sizes.extend([size; 2]);
            (counts.clusters, counts.cluster_isolates) =
                (counts.clusters + 1, counts.cluster_isolates + size);
        } else if state == 1 {
            (counts.singletons, counts.singleton_isolates) =
                (counts.singletons + 1, counts.singleton_isolates + size);
        } else if size > 1 || tree.is_tip(key) {
            counts.revertant_isolates += size;
            counts.revertant_clusters += u32::from(size > 1);
        }
    }
    // With each size twice, the median lies between the two halves.
    sizes.sort_unstable();
    let (low, high) = sizes.split_at(sizes.len() / 2);
    counts.median_size = f64::from(low.last().unwrap_or(&0) + high.first().unwrap_or(&0)) / 2.0;
    counts
}

#[test]
fn clusters_and_introductions_follow_their_rules() {
    for seed in 0..200 {
        let rng = &mut Seed(11).stream(seed);
        let tree = random_tree(rng, 1 + seed % 25, 0.0);
        let hosts: Vec<u32> = tree.tips().map(|_| rng.random_range(0..3)).collect();
        let mut classifier = Classifier::new(&tree, &hosts, Rules::Paper);
        for _ in 0..3 {
            let mut states = vec![rng.random_range(0..2u16)];
            for node in tree.edges() {
                let unknown = tree.is_tip(node) && rng.random_bool(0.1);
                states.push(if unknown {
                    NO_STATE
                } else {
                    states[tree.parent[node]] ^ u16::from(rng.random_bool(0.3))
                });
            }
            assert_eq!(
                classifier.classify(&states),
                naive_clusters(&tree, &states, &hosts),
                "{seed}"
            );
            for found in introductions(&tree, &states, &mut Vec::new()) {
                let unchanged_up_to = |mut node: Node| {
                    while node > found.node && states[node] == states[tree.parent[node]] {
                        node = tree.parent[node];
                    }
                    node == found.node
                };
                assert_eq!(
                    found.size as usize,
                    tree.tips().filter(|&tip| unchanged_up_to(tip)).count(),
                    "{seed}"
                );
            }
        }
    }
}
