//! Joins the parts of a sequence, with tests of the flag around those that a branch may be passing over.
//!
//! A guard inside another covers at most half as many parts. So guards nest only logarithmically deep, and a
//! branch passes only a logarithmic number of them.

use crate::stmt::{FLAG, Stmt, always_exits, push_if};
use crate::{Expr, Operator};

/// One written part.
pub(crate) struct Guarded {
    pub landing: u32,
    /// The landing of the first part that comes here by the flag.
    pub first_flagger: Option<u32>,
    /// The farthest landing that may be in the flag when the body falls off its end.
    pub reach: u32,
    pub body: Vec<Stmt>,
}

pub(crate) fn flag_test(operator: Operator, landing: u32) -> Expr {
    Expr::name(FLAG).compare(operator, Expr::integer(landing.into()))
}

/// `incoming` is the farthest landing that may be in the flag at the start.
pub(crate) fn join(mut parts: Vec<Guarded>, incoming: u32) -> Vec<Stmt> {
    let widest = parts.len();
    join_within(&mut parts, incoming, widest)
}

fn join_within(mut parts: &mut [Guarded], mut in_flight: u32, widest: usize) -> Vec<Stmt> {
    let mut out = Vec::new();
    // What was in flight before the latest part, and where that part's statements begin.
    let mut before = u32::MAX;
    let mut latest = 0;
    while !parts.is_empty() {
        let passed = parts.partition_point(|part| part.landing < in_flight).min(widest);
        let group = parts.split_off_mut(..passed.max(1)).expect("the group is a prefix");
        let first = group[0].landing;
        let last = group[group.len() - 1].landing;
        let reach = group.iter().map(|part| part.reach).fold(in_flight, u32::max);

        if passed == 0 {
            latest = out.len();
            out.append(&mut group[0].body);
        } else {
            let entered =
                group.iter().rev().find(|part| part.first_flagger.is_some_and(|flagger| flagger < first));
            let incoming = entered.map_or(0, |part| part.landing);
            let body = join_within(group, incoming, passed.div_ceil(2));

            // A part that has just decided to pass over the group may as well have it as its other arm.
            let is_sole_cause =
                before <= first && incoming == 0 && !out[latest..].iter().rev().skip(1).any(sets_flag);
            match out.pop_if(|stmt| is_sole_cause && passes_in_one_arm(stmt)) {
                Some(Stmt::If(condition, mut then, mut otherwise)) => {
                    let lands_next = parts.first().map(|next| Stmt::Flag(next.landing));
                    let (passing, staying) = if matches!(then.last(), Some(Stmt::Flag(1..))) {
                        (&mut then, &mut otherwise)
                    } else {
                        (&mut otherwise, &mut then)
                    };
                    passing.pop_if(|flag| Some(&*flag) == lands_next.as_ref());
                    staying.extend(body);
                    push_if(&mut out, condition, then, otherwise);
                }
                _ => out.push(Stmt::If(flag_test(Operator::LessOrEqual, last), body, Vec::new())),
            }
        }
        before = if passed == 0 { in_flight } else { u32::MAX };
        in_flight = reach;
    }
    out
}

/// Whether `stmt` is an `if` of which one arm ends by setting the flag, and the other has only plain lines.
fn passes_in_one_arm(stmt: &Stmt) -> bool {
    let Stmt::If(_, then, otherwise) = stmt else { return false };
    let is_plain = |arm: &[Stmt]| arm.iter().all(|stmt| matches!(stmt, Stmt::Line(_) | Stmt::Zero(..)));
    let passes = |arm: &[Stmt]| matches!(arm.split_last(), Some((Stmt::Flag(1..), rest)) if is_plain(rest));
    passes(then) && is_plain(otherwise) || passes(otherwise) && is_plain(then)
}

/// Whether `stmt` may fall off its end with the flag set.
fn sets_flag(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Flag(landing) => *landing != 0,
        Stmt::If(_, then, otherwise) => {
            [then, otherwise].into_iter().any(|arm| !always_exits(arm) && arm.iter().any(sets_flag))
        }
        Stmt::Loop(_) | Stmt::Clauses(_) => true,
        _ => false,
    }
}
