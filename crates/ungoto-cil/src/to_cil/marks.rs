//! The sequence points of new code.
//!
//! A stack trace can only show an instruction that may throw. Mono goes by that instruction's offset, but .NET by
//! the start of its statement, the last offset at which the stack was empty. So the span of such an instruction
//! starts as early in its statement as it can. `statements` sees to it that no other line's instruction is first.

use crate::image::pdb::{Point, Span};

/// What happens at an offset of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Event {
    StatementStarts,
    /// An instruction that can't throw has ended. It matters only to a debugger's steps.
    Ran(Span),
    /// One that can has ended. It may have no line.
    MayHaveThrown(Option<Span>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Mark {
    pub offset: usize,
    pub event: Event,
}

/// The points of code with these `marks`. `first` is where the method starts in the source.
pub(super) fn points(marks: &[Mark], first: Span) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::new();
    let mut put = |offset: usize, span| match points.last() {
        None => points.push(Point { offset: 0, span }),
        Some(last) if last.span == span || last.offset as usize >= offset => {}
        Some(_) => points.push(Point { offset: offset as u32, span }),
    };

    // The code from `start` on has no span yet.
    let mut start = 0;
    let mut last_ran = None;
    let mut may_have_thrown = false;
    for mark in marks {
        match mark.event {
            Event::Ran(span) => last_ran = Some(span),
            Event::MayHaveThrown(span) => {
                put(start, span);
                start = mark.offset;
                may_have_thrown = true;
            }
            Event::StatementStarts => {
                if last_ran.is_some() && !may_have_thrown && start < mark.offset {
                    put(start, last_ran);
                }
                start = mark.offset;
                last_ran = None;
                may_have_thrown = false;
            }
        }
    }
    if last_ran.is_some() && !may_have_thrown {
        put(start, last_ran);
    }

    if points.is_empty() {
        points.push(Point { offset: 0, span: Some(first) });
    }
    points
}

/// The instructions that may throw after the offset `start` and up to `end`, counted from `start`.
pub(super) fn throwing(marks: &[Mark], start: usize, end: usize) -> impl Iterator<Item = Mark> {
    let later = &marks[marks.partition_point(|mark| mark.offset <= start)..];
    let within = later.iter().take_while(move |mark| mark.offset <= end);
    within
        .filter(|mark| matches!(mark.event, Event::MayHaveThrown(_)))
        .map(move |&mark| Mark { offset: mark.offset - start, ..mark })
}
