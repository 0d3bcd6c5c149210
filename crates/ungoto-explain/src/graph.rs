//! Lays out a control-flow graph in rows, with `rust-sugiyama`.
//!
//! That library places only vertices. So an edge that passes rows is given a vertex in each, and the edges
//! into one block share those, which keeps their number near that of the blocks.

use std::collections::BTreeMap;
use std::ops::Range;

use rust_sugiyama::configure::{Config, RankingType};
use serde::Serialize;
use ungoto_ir::SharedSort;
use ungoto_opt::watch::{Exit, Node};

/// The library's recursion is as deep as the graph. No screen shows more than this anyway.
const MOST_BLOCKS: usize = 5000;
/// Past this many vertices on edges, the longest edges are drawn straight.
const SPARE_BENDS: usize = 150;
const BENDS_PER_BLOCK: usize = 1;

const BLOCK_WIDTH: f64 = 58.0;
const SPACING: f64 = 12.0;

/// The way that the edges into one block take: from above, or from below if they close a cycle.
struct Lane {
    target: usize,
    is_backward: bool,
    sources: Vec<(usize, Exit)>,
}

/// A block's horizontal place, its row, its depth in loops, and 1 for a loop's header.
type Placed = (i32, usize, u32, u8);

/// A lane's target, 1 if it leads backward, each source with its [`Exit`], and the horizontal place in each
/// row, from the one next to the target on. Straight edges have no places.
type Routed = (usize, u8, Vec<(usize, u8)>, Vec<i32>);

/// Empty if the graph is too large. It has tuples, since names would be most of the page's data.
#[derive(Default, Serialize)]
pub(crate) struct Drawing {
    blocks: Vec<Placed>,
    lanes: Vec<Routed>,
}

/// Each block goes below all that reach it by forward edges.
fn rows_and_lanes(nodes: &[Node]) -> (Vec<usize>, Vec<Lane>) {
    let mut rows = vec![0; nodes.len()];
    let mut lanes = BTreeMap::<_, Vec<_>>::new();
    for (source, node) in nodes.iter().enumerate() {
        for (target, exit) in node.exits.iter().map(|&(target, exit)| (target as usize, exit)) {
            if target > source {
                rows[target] = rows[target].max(rows[source] + 1);
            }
            lanes.entry((target, target <= source)).or_default().push((source, exit));
        }
    }
    let lane = |((target, is_backward), sources)| Lane { target, is_backward, sources };
    (rows, lanes.into_iter().map(lane).collect())
}

impl Lane {
    /// How many rows lie between `source` and the target. A cycle's edge also passes the row of its source.
    fn rows_passed(&self, source: usize, rows: &[usize]) -> usize {
        match self.is_backward {
            true => rows[source].saturating_sub(rows[self.target]),
            false => rows[self.target] - rows[source] - 1,
        }
    }

    fn length(&self, rows: &[usize]) -> usize {
        self.sources.iter().map(|source| self.rows_passed(source.0, rows)).max().unwrap_or(0)
    }

    /// Adds the edges for the library, which all lead one row down. `bends` are the lane's own vertices.
    fn add_edges(&self, bends: Range<usize>, rows: &[usize], edges: &mut Vec<(usize, usize)>) {
        let way: Vec<usize> = [self.target].into_iter().chain(bends).collect();
        let steps = way.windows(2).map(|pair| (pair[0], pair[1]));
        edges.extend(steps.map(|(near, far)| if self.is_backward { (near, far) } else { (far, near) }));
        // Tying the source of a cycle to the lane draws the two together.
        let join = |&(source, _): &(usize, _)| match (self.is_backward, self.rows_passed(source, rows)) {
            (true, passed) => Some((*way.get(passed.checked_sub(1)?)?, source)),
            (false, passed) => Some((source, *way.get(passed)?)),
        };
        edges.extend(self.sources.iter().filter_map(join));
    }
}

/// The horizontal place of each vertex. The first `blocks` are wide.
fn place(blocks: usize, count: usize, edges: &[(usize, usize)]) -> Vec<i32> {
    let size = |vertex| (if vertex < blocks { BLOCK_WIDTH } else { 0.0 }, 1.0);
    let vertices: Vec<_> = (0..count).map(|vertex| (vertex as u32, size(vertex))).collect();
    let mut edges: Vec<_> = edges.iter().map(|&(upper, lower)| (upper as u32, lower as u32)).collect();
    edges.shared_sort();
    edges.dedup();
    let config = Config {
        ranking_type: RankingType::Up,
        vertex_spacing: SPACING,
        transpose: false,
        ..Config::default()
    };
    let mut places = vec![0; count];
    for (component, ..) in rust_sugiyama::from_vertices_and_edges(&vertices, &edges, &config) {
        for (vertex, (x, _)) in component {
            places[vertex] = x as i32;
        }
    }
    places
}

impl Drawing {
    pub fn of(nodes: &[Node]) -> Self {
        if nodes.len() > MOST_BLOCKS {
            return Drawing::default();
        }
        let (rows, mut lanes) = rows_and_lanes(nodes);
        lanes.shared_sort_by_key(|lane| lane.length(&rows));
        let mut count = nodes.len();
        let mut edges = Vec::new();
        let mut bends = Vec::new();
        let most = nodes.len() * (1 + BENDS_PER_BLOCK) + SPARE_BENDS;
        for lane in &lanes {
            let end = count + lane.length(&rows);
            let own = count..if end <= most { end } else { count };
            lane.add_edges(own.clone(), &rows, &mut edges);
            count = own.end;
            bends.push(own);
        }
        let places = place(nodes.len(), count, &edges);
        let routed = |(lane, own): (&Lane, Range<usize>)| {
            let sources = lane.sources.iter().map(|&(source, exit)| (source, exit as u8)).collect();
            (lane.target, lane.is_backward.into(), sources, places[own].to_vec())
        };
        let placed = |index: usize| {
            (places[index], rows[index], nodes[index].loop_depth, nodes[index].is_header.into())
        };
        Drawing {
            blocks: (0..nodes.len()).map(placed).collect(),
            lanes: lanes.iter().zip(bends).map(routed).collect(),
        }
    }
}
