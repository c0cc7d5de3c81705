//! Stochastic maps, as phytools holds them.

use crate::events::read_view;
use crate::fields::Fields;
use crate::fitted::{Stored, with_posterior};
use crate::lists::Pieces;
use crate::output::{by_column, filled, numbers};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::events::{Map, Mapper, View, expected_changes};
use jointasr_core::tree::Tree;
use jointasr_core::{Error, Result};

/// For each map, the paths of the edges and the matrix of their times in each group. The maps
/// share the vector of an edge that stays in one group.
fn maps_to_r(maps: &[Map], tree: &Tree, view: &View, input: &Fields) -> Result<List> {
    let (labels, phy) = (input.list("view")?.labels("labels")?, input.list("fit")?.list("phy")?);
    let (n_edges, n_groups) = (tree.n_nodes() - 1, view.n_groups);
    let mut row_of = vec![0; tree.n_nodes()];
    for (row, &child) in phy.integers("edge")?[n_edges..].iter().enumerate() {
        row_of[tree.find(child)?] = row;
    }
    let mut names = Pieces::new(n_groups + 1);
    (0..n_groups).for_each(|group| names.put_labels(group, &labels, [group].into_iter()));
    let (mut plain, mut plain_group) = (Pieces::new(n_edges), vec![None; n_edges]);
    let mut one_map = |map: &Map| {
        let mut paths = Pieces::new(n_edges);
        let (mut times, ()) = filled(n_edges * n_groups, |times: &mut [f64]| {
            times.fill(0.0);
            map.each_path(tree, view, |edge, groups, spent| {
                let row = row_of[edge];
                groups.iter().zip(spent).for_each(|(g, time)| times[g * n_edges + row] += time);
                if let [group] = *groups {
                    if plain_group[row].replace(group) != Some(group) {
                        plain.put(row, spent);
                        plain.name(row, &names, group);
                    }
                    return paths.share(row, &plain);
                }
                paths.put(row, spent);
                names.put_labels(n_groups, &labels, groups.iter().copied());
                paths.name(row, &names, n_groups);
            });
        });
        times
            .set_attrib("dim", [n_edges as i32, n_groups as i32])
            .and_then(|times| times.set_attrib("dimnames", input.get("dimnames")))
            .map_err(|_| Error::damaged("list of states"))?;
        Ok(list!(Robj::from(paths), times))
    };
    Ok(List::from_values(maps.iter().map(&mut one_map).collect::<Result<Vec<_>>>()?))
}

/// With `histories`, map i follows the history that `picked[i]` names.
#[extendr]
fn rs_maps(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (n_states, view) = (input.list("fit")?.length("states"), read_view(input)?);
        let (n, seed, histories) =
            (input.count("n")?, input.seed()?, input.optional("histories", Fields::list)?);
        let stored = histories.as_ref().map(Stored::read).transpose()?;
        let picked = input
            .indices("picked", histories.as_ref().map_or(0, |fields| fields.length("ends")))?;
        let (maps, tree) = with_posterior(input, session, |posterior| {
            view.check(&posterior.evidence)?;
            let set = stored.map(|stored| stored.set(posterior.tree(), n_states)).transpose()?;
            let maps = Mapper::new(posterior, n)?.draw(n, seed, |index| {
                let Some(mut history) = set.as_ref().map(|set| set.unpacker()) else {
                    return Ok(None);
                };
                history.load(picked[index]).map(|()| Some(history.states))
            })?;
            Ok((maps, posterior.tree().clone()))
        })?;
        maps_to_r(&maps, &tree, &view, input)
    })
}

#[extendr]
fn rs_expected_changes(input: Robj) -> Robj {
    respond(input, |input, session| {
        let n_states = input.list("fit")?.length("states");
        let table = with_posterior(input, session, expected_changes)?;
        Ok(numbers(&by_column(&table, n_states, 0..n_states)))
    })
}

extendr_module! {
    mod maps;
    fn rs_maps;
    fn rs_expected_changes;
}
