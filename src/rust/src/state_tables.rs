//! Stored histories as the dense tables that R gives out.

use crate::fields::Fields;
use crate::fitted::{Stored, TraitFields};
use crate::histories::with_set;
use crate::lists::Pieces;
use crate::output::integers;
use crate::session::respond;
use extendr_api::prelude::*;
use jointasr_core::error::intact;
use jointasr_core::histories::{HistorySet, TipStates, Unpacker};
use jointasr_core::model::State;
use jointasr_core::{Job, Result};

/// How a table of histories by columns goes to R.
struct Form {
    /// The number that is shown for each state.
    shown: Vec<i32>,
    by_history: bool,
    /// A vector for each history or column, not one for all.
    as_list: bool,
}

impl Form {
    fn read(input: &Fields) -> Result<Self> {
        let shown = input.integers("shown")?.to_vec();
        intact(shown.len() == input.list("histories")?.list("fit")?.length("states"), "view")?;
        Ok(Self { shown, by_history: input.flag("by_history")?, as_list: input.flag("as_list")? })
    }

    /// Every history has the `usual` states, but for the columns that `differ` sets.
    fn table(
        &self,
        (set, job): (&HistorySet, &Job),
        usual: &[State],
        mut differ: impl FnMut(&Unpacker, &mut dyn FnMut(usize, State)),
    ) -> Result<Table> {
        let (n, width) = (set.len(), usual.len());
        job.reserve(8.0 * n as f64 * width as f64, "The table of histories")?;
        let usual = usual.iter().map(|state| self.shown[state.index()]);
        let (mut values, steps, piece) = if self.by_history {
            (usual.collect::<Vec<_>>().repeat(n), (width, 1), width)
        } else {
            let mut values = Vec::with_capacity(n * width);
            usual.for_each(|number| values.resize(values.len() + n, number));
            (values, (1, n), n)
        };
        let mut history = set.unpacker();
        for row in 0..n {
            job.check()?;
            history.load(row)?;
            differ(&history, &mut |column, state| {
                values[row * steps.0 + column * steps.1] = self.shown[state.index()]
            });
        }
        Ok(Table { values, piece: self.as_list.then_some(piece.max(1)) })
    }
}

struct Table {
    values: Vec<i32>,
    piece: Option<usize>,
}

impl From<Table> for Robj {
    fn from(Table { values, piece }: Table) -> Self {
        piece.map_or_else(|| integers(&values), |piece| Pieces::of(values.chunks(piece)).into())
    }
}

/// The states of the internal `nodes`.
#[extendr]
fn rs_node_states(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (numbers, form) = (input.integers("nodes")?, Form::read(input)?);
        with_set(input, session, |tree, set, job| {
            let (mut column_of, mut usual) = (vec![None; tree.n_inner()], Vec::new());
            for &number in numbers {
                let node = tree.find(number)?;
                intact(!tree.is_tip(node) && column_of[node].is_none(), "list of nodes")?;
                column_of[node] = Some(usual.len());
                usual.push(set.reference[node.index()]);
            }
            form.table((set, job), &usual, |history, put| {
                for &(node, state) in &history.differences {
                    column_of[node].inspect(|&column| put(column, state));
                }
            })
        })
    })
}

#[extendr]
fn rs_tip_states(input: Robj) -> Robj {
    respond(input, |input, session| {
        let (histories, form) = (input.list("histories")?, Form::read(input)?);
        let fields = TraitFields::new(&histories)?;
        let (data, stored) = (fields.read()?, Stored::read(&histories)?);
        session.run(|job| {
            data.with_process(job, |process, evidence, _| {
                let (tree, mut tips) = (process.layout.tree, TipStates::new(process, &evidence));
                let set = stored.set(tree, data.n_states)?;
                let usual = |&tip| tips.most_probable(tip, &set.reference);
                let usual: Vec<State> = tree.tips_by_number().iter().map(usual).collect();
                form.table((&set, job), &usual, |history, put| {
                    for tip in history.differences.iter().flat_map(|own| tree.tip_children(own.0)) {
                        put(tree.ape[tip].index(), tips.most_probable(tip, &history.states));
                    }
                })
            })
        })
    })
}

extendr_module! {
    mod state_tables;
    fn rs_node_states;
    fn rs_tip_states;
}
