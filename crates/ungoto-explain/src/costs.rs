//! What each step cost, and what it saved.

use std::time::Duration;

use serde::Serialize;
use ungoto_opt::watch::Size;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Cost {
    step: &'static str,
    runs: u64,
    /// How often it changed a function.
    changes: u64,
    milliseconds: f64,
    /// How many fewer there were afterwards.
    instructions: i64,
    blocks: i64,
}

/// In the order of each step's first run.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Costs(Vec<Cost>);

impl Costs {
    fn of(&mut self, step: &'static str) -> &mut Cost {
        let place = self.0.iter().position(|cost| cost.step == step).unwrap_or_else(|| {
            self.0.push(Cost { step, ..Cost::default() });
            self.0.len() - 1
        });
        &mut self.0[place]
    }

    pub fn note_run(&mut self, step: &'static str, time: Duration) {
        let cost = self.of(step);
        cost.runs += 1;
        cost.milliseconds += time.as_secs_f64() * 1e3;
    }

    pub fn note_change(&mut self, step: &'static str, before: Size, after: Size) {
        self.of(step).changes += 1;
        self.note_saving(step, before, after);
    }

    pub fn note_saving(&mut self, step: &'static str, before: Size, after: Size) {
        let cost = self.of(step);
        cost.instructions += before.instructions as i64 - after.instructions as i64;
        cost.blocks += before.blocks as i64 - after.blocks as i64;
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_all(&mut self, others: &Costs) {
        for other in &others.0 {
            let cost = self.of(other.step);
            cost.runs += other.runs;
            cost.changes += other.changes;
            cost.milliseconds += other.milliseconds;
            cost.instructions += other.instructions;
            cost.blocks += other.blocks;
        }
    }
}
