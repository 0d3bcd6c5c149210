//! What each step cost, and what it saved.

use std::time::Duration;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Cost {
    step: &'static str,
    runs: u64,
    /// How many runs changed the IR.
    pub changes: u64,
    milliseconds: f64,
    /// How many fewer there were afterwards.
    pub instructions: i64,
    pub blocks: i64,
}

/// In the order of each step's first run.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Costs(Vec<Cost>);

impl Costs {
    pub fn of(&mut self, step: &'static str) -> &mut Cost {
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
