//! The simplest way without `goto`: one loop around a chain of tests of a label. It is there to measure against.

use ungoto_ir::{Block, InstructionSet};

use crate::guards::flag_test;
use crate::stmt::Stmt;
use crate::straight::{Router, Straight};
use crate::{Dialect, Operator};

struct LabelLoop<'c, 'a, S: InstructionSet, D>(&'c mut Straight<'a, S, D>);

pub(crate) fn write<S: InstructionSet, D: Dialect<S>>(straight: &mut Straight<'_, S, D>) -> Vec<Stmt> {
    let cfg = straight.func.cfg();
    let mut router = LabelLoop(straight);
    let arms = cfg.blocks().iter().map(|&block| {
        let mut body = Vec::new();
        router.block(block, &mut body);
        Stmt::If(flag_test(Operator::Equal, cfg.number(block)), body, Vec::new())
    });
    vec![Stmt::Flag(0), Stmt::Loop(arms.collect())]
}

impl<'a, S: InstructionSet, D: Dialect<S>> Router<'a, S, D> for LabelLoop<'_, 'a, S, D> {
    fn straight(&mut self) -> &mut Straight<'a, S, D> {
        self.0
    }

    fn is_nested(&self, _: Block, _: Block) -> bool {
        false
    }

    fn go(&mut self, _: Block, target: Block, out: &mut Vec<Stmt>) {
        out.extend([Stmt::Flag(self.0.func.cfg().number(target)), Stmt::Continue]);
    }
}
