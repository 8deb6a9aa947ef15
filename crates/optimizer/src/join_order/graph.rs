//! A run of joins as relations and the conditions between them.
//!
//! A left, semi, anti, mark or single join treats each row of its left side alone, so it commutes with the inner joins
//! on that side. Its right side becomes a *dependent* relation, which may join any tree that has what it needs.

use foldhash::HashMap;
use skep_plan::{ColumnId, Comparison, Expr, ExprKind, Join, JoinKind, Plan, recurse};
use skep_types::Result;
use smallvec::SmallVec;

use super::{Relations, is_subset, members, mirrored};
use crate::column_set::ColumnSet;
use crate::estimate::{Estimate, Match, Spread, key_combinations};
use crate::rules::add_filter;

pub(super) struct Graph {
    pub relations: Vec<Relation>,
    pub classes: Vec<Class>,
    pub predicates: Vec<Predicate>,
    /// The columns of all the relations.
    pub all: Estimate,
}

pub(super) struct Relation {
    pub plan: Plan,
    pub estimate: Estimate,
    pub dependent: Option<Dependent>,
    pub neighbours: Relations,
}

pub(super) struct Dependent {
    pub kind: JoinKind,
    pub condition: Expr,
    pub needs: Relations,
    pub matches: Match,
}

/// Expressions that are all equal, each of another relation. Those of larger tables come first.
pub(super) struct Class {
    pub relations: Relations,
    pub members: Vec<Member>,
}

pub(super) struct Member {
    pub relation: usize,
    pub expr: Expr,
    pub spread: Spread,
}

/// Any other condition. It applies as soon as the relations that it needs are joined.
pub(super) struct Predicate {
    pub expr: Expr,
    pub needs: Relations,
    pub share: f64,
    /// For an equality, the relations that each side reads.
    pub sides: Option<(Relations, Relations)>,
}

pub(super) fn is_reorderable(plan: &Plan) -> bool {
    match plan {
        Plan::Join(join) => join.kind != JoinKind::Full && join.condition.iter().all(Expr::is_deterministic),
        Plan::Filter { input, predicate } => predicate.is_deterministic() && recurse(|| is_reorderable(input)),
        _ => false,
    }
}

/// A dependent relation's kind of join, its condition, and the relations of its left side.
type Attachment = (JoinKind, Expr, Relations);

/// The joins taken apart, before anything is estimated.
#[derive(Default)]
struct Parts {
    relations: Vec<(Plan, Option<Attachment>)>,
    conjuncts: Vec<Expr>,
    joins: u32,
}

impl Parts {
    fn add(&mut self, plan: Plan) -> Relations {
        // Joins past the width of a set are ordered as one relation.
        let apart = self.joins + 1 < Relations::BITS && is_reorderable(&plan);
        match plan {
            Plan::Filter { input, predicate } if apart => {
                self.conjuncts.extend(predicate.into_conjuncts());
                recurse(|| self.add(*input))
            }
            Plan::Join(Join { mut kind, mut left, mut right, condition, .. }) if apart => {
                self.joins += 1;
                if let JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti = kind {
                    kind = mirrored(kind).unwrap_or(kind);
                    std::mem::swap(&mut left, &mut right);
                }
                let left = recurse(|| self.add(*left));
                if kind != JoinKind::Inner {
                    return left | self.push(*right, Some((kind, Expr::and(condition), left)));
                }
                self.conjuncts.extend(Expr::and(condition).into_conjuncts());
                left | recurse(|| self.add(*right))
            }
            plan => self.push(plan, None),
        }
    }

    fn push(&mut self, plan: Plan, dependent: Option<Attachment>) -> Relations {
        self.relations.push((plan, dependent));
        1 << (self.relations.len() - 1)
    }
}

impl Graph {
    /// `prepare` orders the joins inside a relation, and estimates it.
    pub fn new(plan: Plan, prepare: &mut dyn FnMut(&mut Plan) -> Result<Estimate>) -> Result<Self> {
        let mut parts = Parts::default();
        parts.add(plan);
        let mut owners: HashMap<ColumnId, Relations> = HashMap::default();
        let mut independent = 0;
        for (position, (plan, dependent)) in parts.relations.iter().enumerate() {
            owners.extend(plan.output().into_iter().map(|id| (id, 1 << position)));
            match dependent {
                Some((JoinKind::Mark(mark), ..)) => _ = owners.insert(*mark, 1 << position),
                Some(_) => {}
                None => independent |= 1 << position,
            }
        }
        let read_by = |expr: &Expr| {
            let mut read = 0;
            expr.visit_columns(&mut |id| read |= owners.get(&id).copied().unwrap_or(0));
            read
        };
        let mut conjuncts = Vec::new();
        for conjunct in parts.conjuncts {
            match read_by(&conjunct) {
                0 => add_filter(&mut parts.relations[0].0, vec![conjunct]),
                read if read.is_power_of_two() && is_subset(read, independent) => {
                    add_filter(&mut parts.relations[read.trailing_zeros() as usize].0, vec![conjunct]);
                }
                read => conjuncts.push((conjunct, read)),
            }
        }

        let mut graph =
            Self { relations: Vec::new(), classes: Vec::new(), predicates: Vec::new(), all: Estimate::default() };
        for (position, (mut plan, dependent)) in parts.relations.into_iter().enumerate() {
            let estimate = prepare(&mut plan)?;
            let dependent = dependent.map(|(kind, condition, left)| {
                let own = 1 << position;
                let tested_with =
                    conjuncts.iter().filter(|(_, read)| read & own != 0).map(|(_, read)| read & independent);
                let needs = match read_by(&condition) & !own {
                    0 => tested_with
                        .chain([left & independent])
                        .find(|read| *read != 0)
                        .map_or(1, |it| it & it.wrapping_neg()),
                    // A row that another join would drop must not raise the error for a second match.
                    _ if kind == JoinKind::Single => left,
                    read => read,
                };
                let matches = Match::new(&condition.conjuncts(), &graph.all, &estimate, &ColumnSet::given_by(&plan));
                Dependent { kind, condition, needs, matches }
            });
            graph.all.rows = graph.all.rows.max(estimate.rows);
            graph.all.columns.extend(plan.output().into_iter().map(|id| (id, estimate.column(id))));
            graph.relations.push(Relation { plan, estimate, dependent, neighbours: 0 });
        }
        for (conjunct, read) in conjuncts {
            let sides = match &conjunct.kind {
                ExprKind::Compare(Comparison::Equal | Comparison::NullSafeEqual, a, b) => {
                    Some((read_by(a), read_by(b)))
                }
                _ => None,
            };
            let sides = sides.filter(|(a, b)| *a != 0 && *b != 0 && a & b == 0);
            if !(read.count_ones() == 2
                && is_subset(read, independent)
                && sides.is_some_and(|it| graph.equate(&conjunct, it)))
            {
                graph.add_predicate(conjunct, read, sides);
            }
        }
        graph.connect();
        Ok(graph)
    }

    /// Puts the sides of an equality in one class, unless that would give a class two members of one relation.
    fn equate(&mut self, equality: &Expr, sides: (Relations, Relations)) -> bool {
        let ExprKind::Compare(Comparison::Equal, a, b) = &equality.kind else { return false };
        let (first, second) = (self.class_of(a, sides.0), self.class_of(b, sides.1));
        if first != second {
            if self.classes[first].relations & self.classes[second].relations != 0 {
                return false;
            }
            let merged = self.classes.swap_remove(first.max(second));
            let class = &mut self.classes[first.min(second)];
            class.relations |= merged.relations;
            class.members.extend(merged.members);
        }
        true
    }

    fn class_of(&mut self, expr: &Expr, relations: Relations) -> usize {
        let has_it =
            |class: &Class| class.relations & relations != 0 && class.members.iter().any(|it| it.expr == *expr);
        self.classes.iter().position(has_it).unwrap_or_else(|| {
            let relation = relations.trailing_zeros() as usize;
            let spread = self.relations[relation].estimate.spread(expr);
            self.classes.push(Class { relations, members: vec![Member { relation, expr: expr.clone(), spread }] });
            self.classes.len() - 1
        })
    }

    fn add_predicate(&mut self, expr: Expr, read: Relations, sides: Option<(Relations, Relations)>) {
        let dependents = members(read).filter_map(|relation| self.relations[relation].dependent.as_ref());
        let needs = dependents.fold(read, |needs, dependent| needs | dependent.needs);
        let share = match (&expr.kind, sides) {
            (ExprKind::Compare(_, a, b), Some(_)) => {
                let (a, b) = (self.all.spread(a), self.all.spread(b));
                1.0 / a.distinct.max(b.distinct).max(1.0)
            }
            _ => self.all.share(&expr),
        };
        self.predicates.push(Predicate { expr, needs, share, sides });
    }

    fn connect(&mut self) {
        self.classes.retain(|class| class.members.len() > 1);
        for class in &mut self.classes {
            class.members.sort_by(|a, b| b.spread.table_rows.total_cmp(&a.spread.table_rows));
            // An upper bound on one member's values is one on those that can match. The smallest table has the key.
            let all = class.members.iter().map(|member| member.spread);
            let least = all.filter(|it| it.domain > 1.0).map(|it| it.domain).fold(f64::INFINITY, f64::min);
            for member in class.members.iter_mut().rev().skip(1).filter(|member| member.spread.guessed) {
                member.spread.domain = member.spread.domain.min(least);
            }
        }
        let dependents = self.relations.iter().enumerate();
        let dependents = dependents.filter_map(|(position, it)| Some(it.dependent.as_ref()?.needs | 1 << position));
        let others = self.classes.iter().map(|class| class.relations).chain(self.predicates.iter().map(|it| it.needs));
        for linked in dependents.chain(others).collect::<Vec<_>>() {
            members(linked).for_each(|relation| self.relations[relation].neighbours |= linked);
        }
    }

    /// The rows of the join of `set`, in whatever order it is made.
    pub fn rows(&self, set: Relations) -> f64 {
        let factor = |relation: &Relation| match &relation.dependent {
            Some(dependent) => dependent.matches.fanout(dependent.kind),
            None => relation.estimate.rows,
        };
        let mut rows: f64 = members(set).map(|relation| factor(&self.relations[relation])).product();
        rows *= self.predicates.iter().filter(|it| is_subset(it.needs, set)).map(|it| it.share).product::<f64>();

        // Each member is matched with the largest table's. Keys between the same two tables count together.
        let mut keys: SmallVec<[(&Member, &Member); 16]> = SmallVec::new();
        for class in self.classes.iter().filter(|class| (class.relations & set).count_ones() > 1) {
            let mut present = class.members.iter().filter(|member| set >> member.relation & 1 == 1);
            if let Some(largest) = present.next() {
                keys.extend(present.map(|member| (largest, member)));
            }
        }
        let tables = |(a, b): &(&Member, &Member)| (a.relation, b.relation);
        keys.sort_unstable_by_key(tables);
        for between in keys.chunk_by(|a, b| tables(a) == tables(b)) {
            let spreads: SmallVec<[_; 4]> = between.iter().map(|(a, b)| (a.spread, b.spread)).collect();
            rows /= key_combinations(&spreads);
        }
        rows.clamp(1.0, 1e30)
    }

    /// The dependent relation, if `set` is just that.
    pub fn dependent(&self, set: Relations) -> Option<&Dependent> {
        self.relations[set.trailing_zeros() as usize].dependent.as_ref().filter(|_| set.is_power_of_two())
    }
}

impl Class {
    pub fn links(&self, a: Relations, b: Relations) -> bool {
        self.relations & a != 0 && self.relations & b != 0
    }

    pub fn member_of(&self, relation: usize) -> Option<&Member> {
        self.members.iter().find(|member| member.relation == relation)
    }
}

impl Predicate {
    /// Whether the join of `a` and `b` is the first that can apply it.
    pub fn links(&self, a: Relations, b: Relations) -> bool {
        is_subset(self.needs, a | b) && !is_subset(self.needs, a) && !is_subset(self.needs, b)
    }

    pub fn is_key_between(&self, a: Relations, b: Relations) -> bool {
        self.sides.is_some_and(|(x, y)| is_subset(x, a) && is_subset(y, b) || is_subset(x, b) && is_subset(y, a))
    }
}
