//! Passes that belong to one instruction set, on a function or on a whole module.

use crate::Level;

/// The levels at which a [`NamedPass`] runs. None runs at [`Level::O0`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Levels {
    /// Every level that optimizes.
    FromO1,
    /// The same, but for [`Level::O1`].
    FromO2,
    /// [`Level::Os`] and [`Level::Oz`].
    ForSize,
    /// [`Level::O2`] and [`Level::O3`].
    ForSpeed,
}

impl Levels {
    /// Whether `level` is one of them.
    pub fn contains(self, level: Level) -> bool {
        match self {
            Levels::FromO1 => level != Level::O0,
            Levels::FromO2 => !matches!(level, Level::O0 | Level::O1),
            Levels::ForSize => level.favors_size(),
            Levels::ForSpeed => matches!(level, Level::O2 | Level::O3),
        }
    }
}

/// A row in an instruction set's table of its own passes.
///
/// The set walks its table in order, asks [`Pipeline::selects`](crate::Pipeline::selects) of each row, and runs
/// it as a [`step`](crate::Pipeline::step) or a [`module_step`](crate::Pipeline::module_step). So a pass that is
/// chosen by name runs at its place in the table, wherever it stands among the names.
///
/// ```
/// use ungoto_opt::{Levels, NamedPass, PassList, Pipeline};
///
/// const PASSES: &[NamedPass<fn(&mut Vec<u32>)>] = &[
///     NamedPass { name: "sort", summary: "Sorts", levels: Levels::FromO1, run: |module| module.sort() },
///     // After sorting, which brings equal items together.
///     NamedPass { name: "merge", summary: "Merges", levels: Levels::ForSize, run: Vec::dedup },
/// ];
///
/// let pipeline = Pipeline::from_names_with(&["sort", "dce"], &[PassList::new("Lists", PASSES)])?;
/// let mut module = vec![2, 1, 2];
/// for pass in PASSES.iter().filter(|pass| pipeline.selects(pass)) {
///     pipeline.module_step(pass.name, || (pass.run)(&mut module))?;
/// }
/// assert_eq!(module, [1, 2, 2]);
/// # Ok::<(), ungoto_ir::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NamedPass<R> {
    /// What `--passes` calls it. No generic pass has the same name; one of another set may.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// When it runs without being named.
    pub levels: Levels,
    /// Whatever the set needs to run it: most often a function.
    pub run: R,
}

/// The names of one instruction set's own passes.
#[derive(Clone, Debug)]
pub struct PassList {
    input: &'static str,
    passes: Vec<NamedPass<()>>,
}

impl PassList {
    /// From the rows of a table, where a pass may stand twice. `input` is what messages call the set's input.
    pub fn new<'a, R: 'a>(input: &'static str, table: impl IntoIterator<Item = &'a NamedPass<R>>) -> Self {
        PassList { input, passes: Vec::new() }.and(table)
    }

    /// With the rows of one more table, for a set that has several.
    pub fn and<'a, R: 'a>(mut self, table: impl IntoIterator<Item = &'a NamedPass<R>>) -> Self {
        for &NamedPass { name, summary, levels, .. } in table {
            if !self.has(name) {
                self.passes.push(NamedPass { name, summary, levels, run: () });
            }
        }
        self
    }

    /// What the passes apply to, such as "WebAssembly".
    pub fn input(&self) -> &'static str {
        self.input
    }

    /// Each pass's name and summary, in the order in which they first run.
    pub fn passes(&self) -> impl Iterator<Item = (&'static str, &'static str)> + '_ {
        self.passes.iter().map(|pass| (pass.name, pass.summary))
    }

    /// Whether a pass has this name.
    pub fn has(&self, name: &str) -> bool {
        self.passes.iter().any(|pass| pass.name == name)
    }
}
