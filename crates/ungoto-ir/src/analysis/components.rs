//! Strongly connected components, by Tarjan's algorithm with an explicit stack.

use super::Groups;

/// A node on the path of the depth-first walk.
struct Visit {
    node: usize,
    /// Which of its successors to look at next.
    next: usize,
    /// Its index among the open nodes, which serves as its preorder number.
    place: u32,
}

/// The component of each of `count` nodes. An edge never leads to a component with a higher number.
pub fn strong_components(count: usize, successors: &Groups<u32>) -> Vec<u32> {
    const UNSET: u32 = u32::MAX;
    let mut components = vec![UNSET; count];
    // The least place of an open node that each node is known to reach.
    let mut lows = vec![UNSET; count];
    // The nodes that have been visited and have no component yet.
    let mut open = Vec::new();
    let mut walk = Vec::new();
    let mut component_count = 0;

    for root in 0..count {
        if lows[root] == UNSET {
            walk.push(Visit { node: root, next: 0, place: open.len() as u32 });
        }
        while let Some(Visit { node, next, place }) = walk.pop() {
            if lows[node] == UNSET {
                lows[node] = place;
                open.push(node);
            }

            match successors.get(node).get(next).map(|&successor| successor as usize) {
                Some(successor) if lows[successor] == UNSET => {
                    walk.push(Visit { node, next, place });
                    walk.push(Visit { node: successor, next: 0, place: open.len() as u32 });
                }
                Some(successor) => {
                    if components[successor] == UNSET {
                        lows[node] = lows[node].min(lows[successor]);
                    }
                    walk.push(Visit { node, next: next + 1, place });
                }
                None if lows[node] == place => {
                    for member in open.drain(place as usize..) {
                        components[member] = component_count;
                    }
                    component_count += 1;
                }
                None => {}
            }
        }
    }
    components
}
