//! One function's way from its input, through each step, to its output.

use base64::Engine;
use imara_diff::{Algorithm, Diff, InternedInput};
use serde::Serialize;
use ungoto_ir::{Listing, Value};
use ungoto_opt::watch::{Node, Sight, Size, Snapshot};

use crate::code::Code;
use crate::costs::Costs;
use crate::graph::Drawing;

/// Of 10. Higher levels take several times as long, for a page that is a fifth smaller.
const COMPRESSION: u8 = 2;

/// The IR after a step that changed it.
#[derive(Serialize)]
struct Stage {
    step: &'static str,
    /// How often the function has been translated into a new one, with values of its own.
    generation: usize,
    /// The first line of the last stage to replace, how many go, and what comes instead.
    edits: Vec<(u32, u32, String)>,
    instructions: usize,
    blocks: usize,
    drawing: usize,
}

/// What the page unpacks to show a function.
#[derive(Default, Serialize)]
struct Story {
    input: Option<Code>,
    stages: Vec<Stage>,
    output: Option<Code>,
    drawings: Vec<Drawing>,
    /// For each generation after the first: a value, and the one in the generation before that it holds.
    origins: Vec<Vec<[usize; 2]>>,
    /// For each generation: a value, and the one that replaced it.
    replacements: Vec<Vec<[usize; 2]>>,
}

#[derive(Default)]
pub(crate) struct History {
    story: Story,
    costs: Costs,
    /// Of the first snapshot and of the last.
    sizes: Option<(Size, Size)>,
    /// It waits for the first snapshot.
    input: Option<Listing>,
    last: Option<Snapshot>,
    packed: Option<String>,
    /// The earlier ones.
    attempts: Vec<History>,
}

fn indices(pairs: &[(Value, Value)]) -> Vec<[usize; 2]> {
    pairs.iter().map(|(one, other)| [one.index(), other.index()]).collect()
}

fn edits(before: &str, after: &str) -> Vec<(u32, u32, String)> {
    let input = InternedInput::new(before, after);
    let added = |lines: std::ops::Range<u32>| {
        lines.map(|line| input.interner[input.after[line as usize]]).collect::<String>()
    };
    let diff = Diff::compute(Algorithm::Myers, &input);
    diff.hunks().map(|hunk| (hunk.before.start, hunk.before.len() as u32, added(hunk.after))).collect()
}

fn has_same_shape(one: &[Node], other: &[Node]) -> bool {
    one.iter().map(|node| &node.exits).eq(other.iter().map(|node| &node.exits))
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.input.is_none() && self.sizes.is_none() && self.packed.is_none()
    }

    pub fn has_output(&self) -> bool {
        self.packed.is_some()
    }

    pub fn first_size(&self) -> Option<Size> {
        self.sizes.map(|sizes| sizes.0)
    }

    pub fn last_size(&self) -> Option<Size> {
        self.sizes.map(|sizes| sizes.1)
    }

    pub fn see(&mut self, sight: Sight) {
        match sight {
            Sight::Input(listing) if self.story.stages.is_empty() && self.packed.is_none() => {
                self.input = Some(listing)
            }
            Sight::Input(listing) => {
                let fresh = History {
                    input: Some(listing),
                    attempts: std::mem::take(&mut self.attempts),
                    ..History::default()
                };
                let earlier = std::mem::replace(self, fresh);
                self.attempts.push(earlier);
            }
            Sight::Chosen(number) => {
                if let Some(chosen) = std::mem::take(&mut self.attempts).into_iter().nth(number) {
                    *self = chosen;
                }
            }
            Sight::Ran(step, time) => self.costs.note_run(step, time),
            Sight::Snapshot(step, snapshot) => self.add_stage(step, snapshot),
            Sight::Origins(origins) => self.story.origins.push(indices(&origins)),
            Sight::Output(listing) => {
                let ir = self.last.take().map(|last| last.listing).unwrap_or_default();
                self.story.output = Some(Code::new(listing, &ir));
                self.packed = Some(self.pack());
            }
            Sight::Measured(..) | Sight::Bytes(_) | Sight::Gone(_) => unreachable!("the record keeps these"),
        }
    }

    fn add_stage(&mut self, step: Option<&'static str>, snapshot: Snapshot) {
        let story = &mut self.story;
        let last = self.last.as_ref();
        let generation = story.origins.len();
        let is_continued = story.stages.last().is_some_and(|stage| stage.generation == generation);
        let before = match last {
            Some(last) if is_continued => last.listing.text.as_str(),
            _ => "",
        };
        if before == snapshot.listing.text {
            return;
        }

        if let Some(input) = self.input.take() {
            story.input = Some(Code::new(input, &snapshot.listing));
        }
        if last.is_none_or(|last| !has_same_shape(&last.nodes, &snapshot.nodes)) {
            story.drawings.push(Drawing::of(&snapshot.nodes));
        }
        story.replacements.resize(generation + 1, Vec::new());
        story.replacements[generation] = indices(&snapshot.replacements);

        let stage = Stage {
            step: step.unwrap_or(if last.is_none() { "lift" } else { "other changes" }),
            generation,
            edits: edits(before, &snapshot.listing.text),
            instructions: snapshot.size.instructions,
            blocks: snapshot.size.blocks,
            drawing: story.drawings.len() - 1,
        };
        if let Some((_, earlier)) = self.sizes {
            self.costs.note_change(stage.step, earlier, snapshot.size);
        }
        self.sizes.get_or_insert((snapshot.size, snapshot.size)).1 = snapshot.size;
        story.stages.push(stage);
        self.last = Some(snapshot);
    }

    fn pack(&mut self) -> String {
        let mut story = std::mem::take(&mut self.story);
        story.input = story.input.or(self.input.take().map(|input| Code::new(input, &Listing::default())));
        let json = serde_json::to_vec(&(story, &self.costs)).expect("it has no maps");
        base64::prelude::BASE64_STANDARD
            .encode(miniz_oxide::deflate::compress_to_vec_zlib(&json, COMPRESSION))
    }

    /// The packed story, and the costs that are in it.
    pub fn finish(mut self) -> (String, Costs) {
        (self.packed.take().unwrap_or_else(|| self.pack()), self.costs)
    }
}
