//! Lists the ways to join two connected parts of a graph, each way once: Moerkotte and Neumann's DPccp.

use super::members;

/// A set of nodes, as bits.
type Nodes = u64;

/// The pairs of disjoint, connected sets with an edge between them, or `None` if there are more than `most`.
pub(super) fn connected_pairs(neighbours: &[Nodes], most: usize) -> Option<Vec<(Nodes, Nodes)>> {
    let mut pairs = Vec::new();
    for first in 0..neighbours.len() {
        grow(neighbours, 1 << first, up_to(first), &mut |set| {
            let excluded = set | up_to(first);
            let around = around(neighbours, set) & !excluded;
            members(around).try_for_each(|start| {
                grow(neighbours, 1 << start, excluded | around & up_to(start), &mut |other| {
                    pairs.push((set, other));
                    (pairs.len() <= most).then_some(())
                })
            })
        })?;
    }
    Some(pairs)
}

fn up_to(node: usize) -> Nodes {
    Nodes::MAX >> (Nodes::BITS as usize - 1 - node)
}

fn around(neighbours: &[Nodes], set: Nodes) -> Nodes {
    members(set).fold(0, |around, node| around | neighbours[node])
}

/// Visits `set` and each connected set that adds to it none of `excluded`, until `visit` gives `None`.
fn grow(neighbours: &[Nodes], set: Nodes, excluded: Nodes, visit: &mut dyn FnMut(Nodes) -> Option<()>) -> Option<()> {
    visit(set)?;
    let around = around(neighbours, set) & !(excluded | set);
    let mut added = around & around.wrapping_neg();
    while added != 0 {
        grow(neighbours, set | added, excluded | around, visit)?;
        added = added.wrapping_sub(around) & around;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_match_the_closed_forms() {
        let count = |edge: fn(usize, usize) -> bool| {
            let neighbours = (0..7).map(|a| (0..7).filter(|b| edge(a, *b)).map(|b| 1 << b).sum());
            connected_pairs(&neighbours.collect::<Vec<_>>(), usize::MAX).unwrap().len()
        };
        assert_eq!(count(|a, b| a.abs_diff(b) == 1), (7 * 7 * 7 - 7) / 6, "chain");
        assert_eq!(count(|a, b| (a == 3) != (b == 3)), 6 << 5, "star");
        assert_eq!(count(|a, b| a != b), (3usize.pow(7) - (1 << 8)).div_ceil(2), "clique");
    }

    #[test]
    fn gives_up_past_the_limit() {
        assert_eq!(connected_pairs(&[Nodes::MAX; 64], 1000), None);
    }
}
