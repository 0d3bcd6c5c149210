//! A switch as a binary search, which is the fastest form that CPython has up to hundreds of arms.

use ungoto_ir::{Flow, SharedSort};

use crate::stmt::{Stmt, push_if};
use crate::{Expr, Operator, Precedence, bytes_literal};

/// The longest table of arm numbers.
const MAX_TABLE: i128 = 4096;
/// A table that would start below this starts at 0, which saves a subtraction.
const MAX_PADDING: i128 = 64;
/// With this many runs for each arm, it is better to find the arm's number first.
const SCATTERED: usize = 3;

/// The selector values from `low` up to the next run, which take one branch.
#[derive(Clone, Copy)]
struct Run {
    low: i128,
    high: i128,
    branch: usize,
}

type Arm<'a> = &'a mut dyn FnMut(usize) -> Vec<Stmt>;

/// Writes the switch `flow`. `arm` is called just once for each branch that `is_large`.
pub(crate) fn write(
    flow: &Flow,
    selector: Expr,
    bounds: (i128, i128),
    is_large: &[bool],
    arm: Arm<'_>,
    out: &mut Vec<Stmt>,
) {
    let runs = runs(flow, bounds);
    // The runs without those of the default at either end.
    let start = usize::from(runs[0].branch == 0);
    let end = runs.len() - usize::from(runs.len() > 1 && runs[runs.len() - 1].branch == 0);
    let inner = &runs[start..end];
    if let [only] = inner
        && runs.len() > 1
    {
        return push_if(out, is_within(selector, only.low, only.high, bounds), arm(only.branch), arm(0));
    }

    let selector = if selector.is_atom() {
        selector
    } else {
        out.push(scratch(selector));
        Expr::name("t")
    };
    let repeats = |runs: &[Run], mut seen: Vec<bool>| {
        runs.iter().any(|run| std::mem::replace(&mut seen[run.branch], true) && is_large[run.branch])
    };
    let mut seen = vec![false; is_large.len()];
    if runs.len() < SCATTERED * is_large.len() && !repeats(&runs, seen.clone()) {
        return search(&selector, &runs, arm, out);
    }

    let low = inner[0].low;
    let high = inner[inner.len() - 1].high;
    seen[0] = true;
    if runs.len() < SCATTERED * is_large.len() && !repeats(inner, seen) {
        let mut then = Vec::new();
        search(&selector, inner, arm, &mut then);
        return push_if(out, is_within(selector, low, high, bounds), then, arm(0));
    }

    // An arm with scattered values can't be a leaf of one tree, so first find its number.
    if high - low < MAX_TABLE && is_large.len() <= 256 {
        out.push(scratch(looked_up(selector, inner, bounds)));
    } else {
        let mut numbering = Vec::new();
        search(&selector, &runs, &mut |branch| vec![Stmt::line(format!("t = {branch}"))], &mut numbering);
        out.extend(numbering);
    }
    let numbers: Vec<Run> =
        (0..is_large.len()).map(|branch| Run { low: branch as i128, high: branch as i128, branch }).collect();
    search(&Expr::name("t"), &numbers, arm, out);
}

/// `t = value`.
fn scratch(value: Expr) -> Stmt {
    Stmt::Line(value.surrounded("t = ", "", Precedence::Conditional).into_statement())
}

/// The number of the branch that the atom `selector` takes, from a table of `runs`.
fn looked_up(selector: Expr, runs: &[Run], bounds: (i128, i128)) -> Expr {
    let high = runs[runs.len() - 1].high;
    let base = if (0..MAX_PADDING).contains(&runs[0].low) { 0 } else { runs[0].low };
    let mut table = vec![0; (high - base + 1) as usize];
    for run in runs {
        table[(run.low - base) as usize..=(run.high - base) as usize].fill(run.branch as u8);
    }

    let mut index = selector.clone();
    if base != 0 {
        index = index.binary(Operator::Subtract, Expr::integer(base));
    }
    is_within(selector, base, high, bounds)
        .choose(Expr::name(bytes_literal(&table)).index(index), Expr::integer(0))
}

/// Cuts `bounds` into runs.
fn runs(flow: &Flow, (least, greatest): (i128, i128)) -> Vec<Run> {
    let Flow::Switch { cases, .. } = flow else { unreachable!("only a switch has runs") };
    let number = |value: u64| if least < 0 { i128::from(value as i64) } else { i128::from(value) };
    let mut cases: Vec<(i128, usize)> =
        cases.iter().map(|case| (number(case.value), case.branch as usize)).collect();
    cases.retain(|case| (least..=greatest).contains(&case.0));
    cases.shared_sort();

    let mut runs: Vec<Run> = Vec::new();
    let mut extend = |low: i128, high: i128, branch: usize| match runs.last_mut() {
        _ if low > high => {}
        Some(last) if last.branch == branch => last.high = high,
        _ => runs.push(Run { low, high, branch }),
    };
    let mut next = least;
    for (value, branch) in cases {
        extend(next, value - 1, 0);
        extend(value, value, branch);
        next = value + 1;
    }
    extend(next, greatest, 0);
    runs
}

/// Evaluates `selector` once.
fn is_within(selector: Expr, low: i128, high: i128, (least, greatest): (i128, i128)) -> Expr {
    if low == high {
        selector.compare(Operator::Equal, Expr::integer(low))
    } else if low <= least {
        selector.compare(Operator::LessOrEqual, Expr::integer(high))
    } else if high >= greatest {
        selector.compare(Operator::GreaterOrEqual, Expr::integer(low))
    } else {
        selector.within(Expr::integer(low), Expr::integer(high))
    }
}

/// Recurses on halves.
fn search(selector: &Expr, runs: &[Run], arm: Arm<'_>, out: &mut Vec<Stmt>) {
    if let [only] = runs {
        return out.extend(arm(only.branch));
    }
    let (low, high) = runs.split_at(runs.len() / 2);
    let mut then = Vec::new();
    let mut otherwise = Vec::new();
    search(selector, low, arm, &mut then);
    search(selector, high, arm, &mut otherwise);
    push_if(out, selector.clone().compare(Operator::Less, Expr::integer(high[0].low)), then, otherwise);
}
