//! Stochastic maps.

use crate::fields::Fields;
use crate::fitted::{Stored, with_posterior};
use crate::output::{by_column, counts, integers, node_numbers, numbers, state_number};
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::events::{Mapper, expected_changes};

/// With `histories`, map i follows the history that `picked[i]` names.
#[extendr]
fn rs_maps(input: Robj) -> Robj {
    respond(input, |input, session| {
        let n_states = input.list("fit")?.length("states");
        let (n, seed, histories) =
            (input.count("n")?, input.seed()?, input.optional("histories", Fields::list)?);
        let stored = histories.as_ref().map(Stored::read).transpose()?;
        let picked = input
            .indices("picked", histories.as_ref().map_or(0, |fields| fields.length("ends")))?;
        let (maps, states, nodes) = with_posterior(input, session, |posterior| {
            let tree = posterior.tree();
            let set = stored.map(|stored| stored.set(tree, n_states)).transpose()?;
            let maps = Mapper::new(posterior, n)?.draw(n, seed, |index| {
                let Some(mut history) = set.as_ref().map(|set| set.unpacker()) else {
                    return Ok(None);
                };
                history.load(picked[index]).map(|()| Some(history.states))
            })?;
            let order = tree.by_number();
            let states: Vec<i32> = maps
                .iter()
                .flat_map(|map| order.iter().map(|&node| state_number(map.states[node])))
                .collect();
            let nodes = node_numbers(
                tree,
                maps.iter().flat_map(|map| &map.stretches).map(|stretch| stretch.0),
            );
            Ok((maps, states, nodes))
        })?;
        let stretches = || maps.iter().flat_map(|map| &map.stretches);
        Ok(list!(
            states = integers(&states),
            n_stretches = counts(maps.iter().map(|map| map.stretches.len())),
            node = integers(&nodes),
            state = counts(stretches().map(|stretch| stretch.1.index() + 1)),
            time = numbers(&stretches().map(|stretch| stretch.2).collect::<Vec<_>>())
        ))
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
