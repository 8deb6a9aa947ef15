//! The search for the cheapest tree: by dynamic programming, after greedy steps have made the graph small enough.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::graph::{Dependent, Graph};
use super::pairs::connected_pairs;
use super::{Relations, is_subset, members, mirrored};
use crate::estimate::{Build, Cost};
use skep_plan::JoinKind;

/// Dynamic programming tries at most this many joins, which takes about a millisecond.
const MOST_PAIRS: usize = 6000;

/// The cheapest known way to join a set of relations.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    pub set: Relations,
    pub rows: f64,
    pub cost: Cost,
    /// The part that probes. It is empty for a lone relation.
    pub probe: Relations,
    /// The relation whose rows flow through the tree, and so can be filtered by the joins above.
    pub driver: Option<usize>,
}

pub(super) type Trees = HashMap<Relations, Tree>;

/// Has a tree for all the relations, and for each of its parts.
pub(super) fn cheapest_trees(graph: &Graph) -> Trees {
    let mut search = Search { graph, trees: Trees::default(), parts: Vec::new() };
    for (position, relation) in graph.relations.iter().enumerate() {
        let (set, rows, cost) = (1 << position, relation.estimate.rows, relation.estimate.cost);
        search.trees.insert(set, Tree { set, rows, cost, probe: 0, driver: Some(position) });
        search.parts.push(set);
    }
    while search.parts.len() > 1 {
        search.join_exhaustively();
        search.join_smallest();
    }
    search.trees
}

struct Search<'a> {
    graph: &'a Graph,
    trees: Trees,
    /// The sets that are settled, and still to be joined to each other.
    parts: Vec<Relations>,
}

impl Search<'_> {
    fn neighbours(&self, set: Relations) -> Relations {
        members(set).fold(0, |around, relation| around | self.graph.relations[relation].neighbours)
    }

    /// Joins all the parts that conditions connect, if there are few enough ways to.
    fn join_exhaustively(&mut self) {
        let adjacent =
            |around: Relations| self.parts.iter().positions(|part| part & around != 0).map(|at| 1 << at).sum();
        let neighbours: Vec<u64> = self.parts.iter().map(|part| adjacent(self.neighbours(*part))).collect();
        let Some(mut pairs) = connected_pairs(&neighbours, MOST_PAIRS) else { return };
        // A set is a greater number than its subsets, so those are done first.
        pairs.sort_unstable_by_key(|(a, b)| (a | b, *a));
        let relations = |parts| members(parts).fold(0, |set, part| set | self.parts[part]);
        let pairs: Vec<_> = pairs.into_iter().map(|(a, b)| (relations(a), relations(b))).collect();
        let mut joined = std::mem::take(&mut self.parts);
        joined.extend(pairs.into_iter().filter_map(|(a, b)| self.consider(a, b)).map(|tree| tree.set).dedup());
        joined.sort_by_key(|set| Reverse(set.count_ones()));
        let mut covered = 0;
        for set in joined {
            if set & covered == 0 {
                covered |= set;
                self.parts.push(set);
            }
        }
    }

    /// Joins the two parts that grow least by it. It takes a cross product only when no condition is left.
    fn join_smallest(&mut self) {
        for connected_only in [true, false] {
            let mut best: Option<(f64, Relations)> = None;
            for (position, a) in self.parts.clone().into_iter().enumerate() {
                let around = self.neighbours(a);
                for earlier in 0..position {
                    let b = self.parts[earlier];
                    if connected_only && around & b == 0 {
                        continue;
                    }
                    let Some(tree) = self.consider(a, b) else { continue };
                    let growth = if connected_only {
                        tree.rows / self.trees[&a].rows.max(self.trees[&b].rows)
                    } else {
                        tree.rows
                    };
                    if best.is_none_or(|(least, _)| growth < least) {
                        best = Some((growth, tree.set));
                    }
                }
            }
            if let Some((_, set)) = best {
                self.parts.retain(|part| part & set == 0);
                return self.parts.push(set);
            }
        }
    }

    /// Tries each of two sets as the side that is built. Returns the best tree yet for both, if they may be joined.
    fn consider(&mut self, a: Relations, b: Relations) -> Option<Tree> {
        let (a, b) = (*self.trees.get(&a)?, *self.trees.get(&b)?);
        let (a, b, dependent) = match (self.graph.dependent(a.set), self.graph.dependent(b.set)) {
            (None, None) => (a, b, None),
            (None, Some(dependent)) if is_subset(dependent.needs, a.set) => (a, b, Some(dependent)),
            (Some(dependent), None) if is_subset(dependent.needs, b.set) => (b, a, Some(dependent)),
            _ => return None,
        };
        let known = self.trees.get(&(a.set | b.set)).copied();
        let rows = known.map_or_else(|| self.graph.rows(a.set | b.set), |tree| tree.rows);
        let ways = match dependent {
            None => [Some(self.inner(a, b, rows)), Some(self.inner(b, a, rows))],
            Some(dependent) => [Some(probing(a, b, dependent, rows)), probed(a, b, dependent, rows)],
        };
        let best = known
            .into_iter()
            .chain(ways.into_iter().flatten())
            .min_by(|x, y| x.cost.total().total_cmp(&y.cost.total()))?;
        self.trees.insert(best.set, best);
        Some(best)
    }

    fn inner(&self, probe: Tree, build: Tree, rows: f64) -> Tree {
        let (mut keyed, mut all_keys_reduce, mut passing) = (false, true, 1.0f64);
        for class in self.graph.classes.iter().filter(|class| class.links(probe.set, build.set)) {
            keyed = true;
            match probe.driver.and_then(|driver| class.member_of(driver)).filter(|member| member.spread.reducible) {
                Some(member) => passing = passing.min(build.rows / member.spread.domain),
                None => all_keys_reduce = false,
            }
        }
        let mut candidates = rows;
        for predicate in self.graph.predicates.iter().filter(|predicate| predicate.links(probe.set, build.set)) {
            if predicate.is_key_between(probe.set, build.set) {
                (keyed, all_keys_reduce) = (true, false);
            } else {
                candidates /= predicate.share.max(1e-6);
            }
        }
        let candidates = candidates.min(probe.rows * build.rows);
        let matching = (candidates / probe.rows).min(1.0);
        let passing = if keyed && all_keys_reduce { matching } else { passing.max(matching) };
        let cost =
            probe.cost.probing(probe.rows, passing, Build { rows: build.rows, cost: build.cost, keyed }, candidates);
        Tree { set: probe.set | build.set, rows, cost, probe: probe.set, driver: probe.driver }
    }
}

/// The preserved side probes the dependent relation's table.
fn probing(preserved: Tree, other: Tree, dependent: &Dependent, rows: f64) -> Tree {
    let Dependent { kind, needs, matches, .. } = *dependent;
    let filters = kind == JoinKind::Semi && matches.reducible.0 && preserved.driver.is_some_and(|it| needs == 1 << it);
    let build = Build { rows: other.rows, cost: other.cost, keyed: matches.keyed };
    let cost = preserved.cost.probing(preserved.rows, if filters { matches.found } else { 1.0 }, build, rows);
    Tree { set: preserved.set | other.set, rows, cost, probe: preserved.set, driver: preserved.driver }
}

/// The preserved side is built, and its keys filter the dependent relation.
fn probed(preserved: Tree, other: Tree, dependent: &Dependent, rows: f64) -> Option<Tree> {
    let Dependent { kind, matches, .. } = *dependent;
    mirrored(kind).filter(|_| matches.keyed)?;
    let candidates = preserved.rows * matches.candidates;
    let passing = if matches.reducible.1 { (candidates / other.rows).min(1.0) } else { 1.0 };
    let build = Build { rows: preserved.rows, cost: preserved.cost, keyed: true };
    let cost = other.cost.probing(other.rows, passing, build, candidates + preserved.rows).settled();
    Some(Tree { set: preserved.set | other.set, rows, cost, probe: other.set, driver: None })
}
