//! Complete lists of the most probable histories, best first, with ties kept together.

use super::walk::Walk;
use super::{Best, Chain, HistorySet, Scored};
use crate::credible::TIE;
use crate::{Error, ErrorKind, Result};

/// No possible history loses this much.
const EVERYTHING: f64 = 1e15;

#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    /// All within this many log units of the best.
    Within(f64),
    /// This many, and any that tie with the last.
    Top(usize),
    /// Exactly this many if there are as many; ties at the end are cut.
    First(usize),
    /// The fewest that hold this probability, and any that tie with the last.
    Mass(f64),
}

/// The least regrets in order: `keep` of them, or all within `budget`, or a first few that are
/// `enough`. Every history whose regret is clearly below the last is among them.
pub fn least_regrets(
    walk: &mut Walk,
    keep: usize,
    budget: f64,
    enough: impl Fn(&[f64]) -> bool,
) -> Result<Vec<f64>> {
    let budget = budget.min(EVERYTHING);
    let (mut reach, mut growth) = (budget.min(1e-3), 1.25f64);
    let mut found: Vec<f64> = Vec::new();
    // The number of histories grows steeply with the budget, so the last walk outweighs the others.
    loop {
        let before = found.len();
        found.clear();
        walk.run(reach, |walk, regret, reach| {
            found.push(regret);
            if found.len() > keep + keep / 4 {
                *reach = *found.select_nth_unstable_by(keep - 1, f64::total_cmp).1 - TIE;
                found.truncate(keep);
            }
            walk.job().reserve(16.0 * found.len() as f64, "The search for histories")
        })?;
        if found.len() >= keep || reach >= budget || enough(&found) {
            found.sort_unstable_by(f64::total_cmp);
            found.truncate(keep);
            return Ok(found);
        }
        growth = if found.len() < 2 * before { growth.powf(1.5) } else { 1.25 };
        if found.len() < 64 && reach < 10.0 {
            growth = growth.min(2.0);
        }
        reach = budget.min(reach * growth);
    }
}

fn too_many(what: String, limit: usize) -> Error {
    ErrorKind::Limit.error(format!("{what}, and the limit is {limit} histories."))
}

/// The regret of the last history in the smallest set that holds `mass`.
fn regret_for_mass(walk: &mut Walk, best: &Best, mass: f64, limit: usize) -> Result<f64> {
    let needed = mass * (1.0 - 1e-12) / best.log_probability.exp();
    if needed > limit as f64 {
        let share = format!("{:.1}", best.log_probability / std::f64::consts::LN_10);
        return Err(too_many(
            format!("Even the best history has a probability of only 10^{share}"),
            limit,
        ));
    }
    let relative_mass = |regrets: &[f64]| regrets.iter().map(|regret| (-regret).exp()).sum::<f64>();
    let regrets =
        least_regrets(walk, limit, EVERYTHING, |regrets| relative_mass(regrets) >= needed)?;
    let mut held = 0.0;
    let reaches = |regret: &&f64| {
        held += (-**regret).exp();
        held >= needed
    };
    match regrets.iter().find(reaches) {
        Some(&regret) => Ok(regret),
        None if regrets.len() < limit => Ok(EVERYTHING),
        None => {
            let held = held * best.log_probability.exp();
            Err(too_many(
                format!("The best {limit} histories hold a probability of only {held:.4}"),
                limit,
            ))
        }
    }
}

/// `maximising` weighs choices by their best continuation. Fails if the list would pass `limit`.
pub fn enumerate(maximising: &Chain, best: &Best, wanted: Wanted, limit: usize) -> Result<Scored> {
    let mut walk = Walk::new(maximising, &best.states);
    let budget = match wanted {
        Wanted::Within(delta) => delta.min(EVERYTHING),
        Wanted::Mass(mass) => regret_for_mass(&mut walk, best, mass, limit)?,
        Wanted::Top(n) | Wanted::First(n) => {
            // There are at least as many histories as the best one's probability implies.
            let surely = (n.min(limit) as f64).min((-best.log_probability).exp());
            maximising.job.reserve(64.0 * surely, "The histories")?;
            let regrets = least_regrets(&mut walk, n.clamp(1, limit + 1), EVERYTHING, |_| false)?;
            regrets[regrets.len() - 1]
        }
    };
    let mut set = HistorySet::new(&best.states[..], maximising.n_states);
    let (mut regrets, mut differences) = (Vec::new(), Vec::new());
    let mut last_ties = 0;
    walk.run(budget + TIE, |walk, regret, reach| {
        if let Wanted::First(n) = wanted {
            last_ties += usize::from(regret >= budget - TIE);
            if last_ties >= n {
                *reach = budget - TIE;
            }
        } else if regrets.len() == limit {
            return Err(too_many(
                format!("More lie within {budget:.4} log units of the best"),
                limit,
            ));
        }
        walk.differences(&mut differences);
        set.push(&differences);
        regrets.push(regret);
        maximising.job.reserve((3 * set.bytes.len() + 64 * set.len()) as f64, "The histories")
    })?;
    let mut order: Vec<usize> = (0..set.len()).collect();
    order.sort_by(|&a, &b| regrets[a].total_cmp(&regrets[b]));
    if let Wanted::First(n) = wanted {
        order.truncate(n);
    }
    let log_probability =
        order.iter().map(|&history| best.log_probability - regrets[history]).collect();
    Ok(Scored { set: set.subset(order), log_probability, count: Vec::new() })
}
