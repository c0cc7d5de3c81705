//! Exact probabilities of events.

use crate::events::read_view;
use crate::fields::Fields;
use crate::fitted::with_posterior;
use crate::output::numbers;
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::events::{
    CountLaw, Event, View, count_law, edge_probabilities, expected_transitions,
};

/// Changes × edges, for the changes whose groups are `from` and `to`.
#[extendr]
fn rs_edge_probabilities(input: Robj) -> Robj {
    respond(input, |input, session| {
        let view = read_view(input)?;
        let (from, to) =
            (input.indices("from", view.n_groups)?, input.indices("to", view.n_groups)?);
        let changes: Vec<_> = from.into_iter().zip(to).collect();
        Ok(numbers(&with_posterior(input, session, |p| edge_probabilities(p, &view, &changes))?))
    })
}

/// Groups above × groups below.
#[extendr]
fn rs_expected_transitions(input: Robj) -> Robj {
    respond(input, |input, session| {
        let view = read_view(input)?;
        Ok(numbers(&with_posterior(input, session, |p| expected_transitions(p, &view))?))
    })
}

pub fn read_event(event: &Fields, view: &View) -> Result<Event> {
    let chosen = |name| -> Result<Vec<bool>> {
        let groups = event.indices(name, view.n_groups)?;
        Ok((0..view.n_groups).map(|group| groups.contains(&group)).collect())
    };
    Ok(Event { from: chosen("from")?, to: chosen("to")? })
}

pub fn law_to_r(law: &CountLaw) -> List {
    list!(first = law.first as i32, probability = numbers(&law.probability))
}

#[extendr]
fn rs_count_law(input: Robj) -> Robj {
    respond(input, |input, session| {
        let view = read_view(input)?;
        let event = read_event(input, &view)?;
        let laws = with_posterior(input, session, |posterior| count_law(posterior, &view, &event))?;
        Ok(List::from_values(laws.iter().map(law_to_r)))
    })
}

extendr_module! {
    mod exact_events;
    fn rs_edge_probabilities;
    fn rs_expected_transitions;
    fn rs_count_law;
}
