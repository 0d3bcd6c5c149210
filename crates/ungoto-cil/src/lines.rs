//! Where in the source a method's old code comes from, by the positions that instructions have in the IR.

use ungoto_ir::Position;

use crate::image::body::Body;
use crate::image::pdb::{Point, Span};

pub(crate) struct Lines {
    /// The position at which each span starts, in order. Hidden code goes with the span before it, as in a trace.
    spans: Vec<(Position, Span)>,
    end: Position,
}

impl Lines {
    /// `None` if all of the method is hidden.
    pub fn new(body: &Body<'_>, points: &[Point]) -> Option<Self> {
        let code = body.code.span();
        let placed = |point: &Point| Some((Position(code.start as u32 + point.offset), point.span?));
        let spans: Vec<_> = points.iter().filter_map(placed).collect();
        (!spans.is_empty()).then_some(Lines { spans, end: Position(code.end as u32) })
    }

    pub fn first(&self) -> Span {
        self.spans[0].1
    }

    pub fn at(&self, position: Position) -> Option<Span> {
        let count = self.spans.partition_point(|&(start, _)| start <= position);
        self.spans[..count].last().filter(|_| position < self.end).map(|&(_, span)| span)
    }
}
