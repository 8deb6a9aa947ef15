//! Makes a plan of the tree that the search chose.

use skep_plan::{Expr, JoinKind, Plan};

use super::graph::{Class, Graph};
use super::search::Trees;
use super::{Relations, mirrored};
use crate::estimate::Estimate;

pub(super) fn assemble(mut graph: Graph, trees: &Trees) -> (Plan, Estimate) {
    let all = Relations::MAX >> (Relations::BITS as usize - graph.relations.len());
    let (plan, tree) = (plan_of(all, &mut graph, trees), trees[&all]);
    let mut estimate = Estimate { cost: tree.cost, ..graph.all };
    for (id, spread) in &mut estimate.columns {
        spread.reducible &= tree.driver.is_some_and(|driver| graph.relations[driver].estimate.columns.contains_key(id));
    }
    for class in &graph.classes {
        let distinct = class.members.iter().map(|member| member.spread.distinct).fold(f64::INFINITY, f64::min);
        for id in class.members.iter().filter_map(|member| member.expr.as_column()) {
            estimate.columns.entry(id).and_modify(|spread| spread.distinct = distinct);
        }
    }
    (plan, estimate.with_rows(tree.rows))
}

fn plan_of(set: Relations, graph: &mut Graph, trees: &Trees) -> Plan {
    let probe = trees[&set].probe;
    if probe == 0 {
        return graph.relations[set.trailing_zeros() as usize].plan.take();
    }
    let build = set & !probe;
    let (left, right) = (plan_of(probe, graph, trees), plan_of(build, graph, trees));
    let predicates = graph.predicates.iter().filter(|it| it.links(probe, build)).map(|it| it.expr.clone());
    let (kind, dependent) = match (graph.dependent(probe), graph.dependent(build)) {
        (_, Some(dependent)) => (dependent.kind, dependent),
        (Some(dependent), _) => (mirrored(dependent.kind).unwrap_or(dependent.kind), dependent),
        (None, None) => {
            let keys = graph
                .classes
                .iter()
                .filter_map(|class| Some(Expr::equal(key_in(class, probe, trees)?, key_in(class, build, trees)?)));
            return left.join(JoinKind::Inner, right, Some(Expr::and(keys.chain(predicates))));
        }
    };
    left.join(kind, right, Some(dependent.condition.clone())).filter(Expr::and(predicates))
}

/// The class's member in `set`: that of the driving relation if it has one, since a filter on it reaches a scan.
fn key_in(class: &Class, set: Relations, trees: &Trees) -> Option<Expr> {
    let driving = trees[&set].driver.and_then(|driver| class.member_of(driver));
    driving.or_else(|| class.members.iter().find(|member| set >> member.relation & 1 == 1)).map(|it| it.expr.clone())
}
