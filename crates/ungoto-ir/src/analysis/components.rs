//! Strongly connected components, by Tarjan's algorithm with an explicit stack.

use super::Groups;

/// The component of each of `count` nodes. An edge never leads to a component with a higher number.
pub fn strong_components(count: usize, successors: &Groups<u32>) -> Vec<u32> {
    const UNSET: u32 = u32::MAX;
    let (mut components, mut lows) = (vec![UNSET; count], vec![UNSET; count]);
    let (mut open, mut walk) = (Vec::new(), Vec::new());
    let mut component_count = 0;
    for root in 0..count {
        if lows[root] == UNSET {
            walk.push((root, 0, open.len() as u32));
        }
        while let Some((node, next, place)) = walk.pop() {
            if lows[node] == UNSET {
                lows[node] = place;
                open.push(node);
            }
            match successors.get(node).get(next).map(|&successor| successor as usize) {
                Some(successor) if lows[successor] == UNSET => {
                    walk.extend([(node, next, place), (successor, 0, open.len() as u32)]);
                }
                Some(successor) => {
                    if components[successor] == UNSET {
                        lows[node] = lows[node].min(lows[successor]);
                    }
                    walk.push((node, next + 1, place));
                }
                None if lows[node] == place => {
                    open.drain(place as usize..).for_each(|member| components[member] = component_count);
                    component_count += 1;
                }
                None => {}
            }
        }
    }
    components
}
