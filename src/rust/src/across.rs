//! Reconstruction over a sample of trees.

use crate::events::read_view;
use crate::exact_events::{law_to_r, read_event};
use crate::fields::Fields;
use crate::fitted::TraitFields;
use crate::model::{OpenSearch, read_model};
use crate::output::{numbers, numbers_of};
use crate::samples::{Labelled, with_sample};
use crate::session::{Session, respond};
use extendr_api::prelude::*;
use jointasr_core::Result;
use jointasr_core::across::{Across, Questions};
use jointasr_core::ccd::{NONE, Outline};

fn with_across<T: Send>(
    input: &Fields,
    session: &Session,
    work: impl FnOnce(&Across) -> Result<T> + Send,
) -> Result<T> {
    let fields = TraitFields::new(input)?;
    let (data, search, first_number) =
        (fields.read()?, OpenSearch::read(&input.list("search")?)?, input.count("first")?);
    let model = read_model(&input.list("model")?, data.n_states)?;
    with_sample(input, session, |sample| {
        let (evidence, search) = (&|tree: &_| data.evidence(tree), &|tree: &_| search.on(tree));
        work(&Across {
            sample,
            model: &model,
            evidence,
            search,
            raised_length: data.raised_length,
            first_number,
        })
    })
}

/// The sums have a column for each internal node of `target`, and then for each of `ancestors`.
#[extendr]
fn rs_across(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (view, target) = (read_view(input)?, input.list("target")?);
        let events: Vec<_> = input
            .lists("events")?
            .iter()
            .map(|event| read_event(event, &view))
            .collect::<Result<_>>()?;
        let (target, by_likelihood) = (Labelled::read(&target)?, input.flag("by_likelihood")?);
        let n_taxa = input.list("sample")?.length("taxa");
        let (tree, outline) = target.outline(n_taxa)?;
        // The columns that R wants: the target's internal nodes in ape's order, and the root of
        // each star.
        let mut wanted: Vec<usize> =
            tree.inner_by_number().iter().map(|node| node.index()).collect();
        let mut targets = vec![outline];
        for ancestor in input.lists("ancestors")? {
            wanted.push(targets.iter().map(Outline::n_nodes).sum());
            let mut star = Outline::default();
            star.add(0, NONE, 0.0);
            for taxon in ancestor.indices("taxa", n_taxa)? {
                star.add(0, taxon as u32, 0.0);
            }
            targets.push(star);
        }
        let questions =
            Questions { targets: &targets, view: &view, events: &events, by_likelihood };
        let sums = with_across(input, session, |across| across.reconstruct(&questions))?;
        let width = 1 + view.n_groups;
        let columns = |sums: &[f64]| {
            numbers_of(wanted.iter().flat_map(|&node| &sums[node * width..][..width]).copied())
        };
        let laws = |event: usize| {
            List::from_values(sums.trees.iter().map(|tree| law_to_r(&tree.laws[event])))
        };
        Ok(list!(
            log_scale = sums.log_scale,
            with_clade = columns(&sums.with_clade),
            at_ancestor = columns(&sums.at_ancestor),
            loglik = numbers_of(sums.trees.iter().map(|tree| tree.log_likelihood)),
            parameters = numbers_of(sums.trees.iter().flat_map(|tree| tree.parameters.clone())),
            converged = sums.trees.iter().map(|tree| tree.converged).collect::<Vec<_>>(),
            has_conflicts = sums.trees.iter().map(|tree| tree.has_conflicts).collect::<Vec<_>>(),
            laws = List::from_values((0..events.len()).map(laws))
        ))
    })
}

/// A column for each tree: its log-likelihood at `parameters`, and the gradient.
#[extendr]
fn rs_across_gradients(input: Robj) -> Robj {
    respond(input, |input, session| {
        let parameters = input.numbers("parameters")?;
        Ok(numbers(&with_across(input, session, |across| across.gradients(parameters))?.concat()))
    })
}

extendr_module! {
    mod across;
    fn rs_across;
    fn rs_across_gradients;
}
