//! The optimization levels, and the passes of each.

use std::ops::Range;
use std::str::FromStr;

use ungoto_ir::{Error, ErrorKind};

/// How hard to optimize, and for what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// No passes.
    O0,
    /// Folding, and removal of dead code.
    O1,
    /// All that pays on most programs.
    #[default]
    O2,
    /// More inlining, and a second round.
    O3,
    /// As `O2`, but nothing that grows the code.
    Os,
    /// As `Os`, with a second round and whatever else saves bytes.
    Oz,
}

/// Reads what follows `-O`: `0`, `1`, `2`, `3`, `s` or `z`; `4` is `3`.
impl FromStr for Level {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "0" => Ok(Level::O0),
            "1" => Ok(Level::O1),
            "2" => Ok(Level::O2),
            "3" | "4" => Ok(Level::O3),
            "s" => Ok(Level::Os),
            "z" => Ok(Level::Oz),
            _ => Err(Error::new(ErrorKind::Usage, "the levels are -O0, -O1, -O2, -O3, -Os and -Oz")),
        }
    }
}

impl Level {
    /// Whether size comes before speed.
    pub fn favors_size(self) -> bool {
        matches!(self, Level::Os | Level::Oz)
    }

    /// The passes in order. A pass is skipped when nothing has changed since it last found nothing to do.
    pub(crate) fn pass_names(self) -> Vec<&'static str> {
        match self {
            Level::O0 => Vec::new(),
            Level::O1 => {
                vec!["tries", "fuse", "scalars", "simplify", "branches", "params", "dce", "thread", "fuse"]
            }
            Level::O2 | Level::Os => [OPENING, ROUND, CLOSING].concat(),
            Level::O3 | Level::Oz => [OPENING, ROUND, BETWEEN_ROUNDS, ROUND, CLOSING].concat(),
        }
    }

    /// The stretches of those passes that only do again what has been done.
    pub(crate) fn repeats(self) -> Vec<Range<usize>> {
        let second_simplify = ROUND.iter().rposition(|&name| name == "simplify").expect("a round simplifies");
        let second_simplify = OPENING.len() + second_simplify..OPENING.len() + second_simplify + 1;
        match self {
            Level::O0 | Level::O1 => Vec::new(),
            Level::O2 | Level::Os => Vec::from([second_simplify]),
            Level::O3 | Level::Oz => {
                vec![second_simplify, OPENING.len() + ROUND.len()..self.pass_names().len() - CLOSING.len()]
            }
        }
    }
}

// Inlining exposes allocations and constants, so it comes first. Blocks are fused before values are numbered, since
// that makes constants of parameters. Dead code hides empty blocks from threading.
const OPENING: &[&str] = &["direct-calls", "tail-recursion", "inline", "tries", "fuse", "scalars"];
const ROUND: &[&str] = &[
    "simplify",
    "branches",
    "dce",
    "thread",
    "fuse",
    "params",
    "promote",
    "ranges",
    "simplify",
    "branches",
    "dead-stores",
];
const BETWEEN_ROUNDS: &[&str] = &["sccp", "direct-calls", "tries", "scalars"];
const CLOSING: &[&str] = &["switches", "dce", "thread", "branches", "fuse", "params", "licm", "dce"];
