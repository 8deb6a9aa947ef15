//! How many rows a join gives.

use skep_plan::{Expr, Join, JoinKind};

use super::{Build, Estimate, Spread};
use crate::column_set::ColumnSet;
use crate::properties::{conjuncts_of, equated};

/// An anti join is taken to keep at least this share, since a query seldom asks for what cannot be.
const LEAST_UNMATCHED: f64 = 0.1;

/// One in how many pairs of rows agree on all of `keys`.
pub(crate) fn key_combinations(keys: &[(Spread, Spread)]) -> f64 {
    let each = keys.iter().map(|(a, b)| key_values(a, b));
    // Several keys between two tables most likely name a row of the smaller one.
    let table_rows = keys.iter().map(|(a, b)| a.table_rows.min(b.table_rows)).fold(1.0, f64::max);
    let present: f64 = keys.iter().map(|(a, b)| (1.0 - a.null_share) * (1.0 - b.null_share)).product();
    each.clone().product::<f64>().min(each.fold(table_rows, f64::max)) / present.max(0.01)
}

/// The narrower domain is taken to lie within the wider. So are the values left of the wider, if they fit:
/// a query picks the dates that its facts have, and not any of a long calendar.
fn key_values(a: &Spread, b: &Spread) -> f64 {
    let (narrow, wide) = if a.domain <= b.domain { (a, b) } else { (b, a) };
    // An upper bound on a foreign key's values says little, but that on the key it refers to is near the truth.
    let is_loose = wide.guessed && wide.table_rows > narrow.table_rows;
    if is_loose || wide.distinct <= narrow.domain { narrow.domain } else { wide.domain }.max(1.0)
}

/// How the rows of a join's left side match those of its right.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    /// For each left row, the right rows with its keys.
    pub candidates: f64,
    /// The share of those that pass the rest of the condition.
    pub residual: f64,
    /// The share of left rows whose keys some right row has.
    pub found: f64,
    /// Some key on the left, and on the right, can be filtered at its scan.
    pub reducible: (bool, bool),
    pub keyed: bool,
}

impl Match {
    pub fn new(conjuncts: &[&Expr], left: &Estimate, right: &Estimate, right_columns: &ColumnSet) -> Self {
        let (mut keys, mut residual) = (Vec::new(), 1.0);
        for conjunct in conjuncts {
            match equated(conjunct, right_columns) {
                Some((on_right, on_left, _)) => keys.push((left.spread(on_left), right.spread(on_right))),
                None => {
                    let spread =
                        |id| Some((id, *if right_columns.contains(id) { right } else { left }.columns.get(&id)?));
                    let columns = conjunct.columns().filter_map(spread).collect();
                    residual *= Estimate { rows: left.rows.max(right.rows), cost: left.cost, columns }.share(conjunct);
                }
            }
        }
        let combinations = key_combinations(&keys);
        let right_keys = keys.iter().map(|(_, key)| key.distinct).product::<f64>().min(right.rows);
        // Several keys may as well name a row of the left table, as a return names a sale.
        let left_keys = if let [(first, _), _, ..] = keys[..] { first.table_rows } else { 1.0 };
        Self {
            candidates: right.rows / combinations,
            residual,
            found: (right_keys / combinations.max(left_keys.min(keys.iter().map(|key| key.0.domain).product())))
                .min(1.0),
            reducible: (keys.iter().any(|key| key.0.reducible), keys.iter().any(|key| key.1.reducible)),
            keyed: !keys.is_empty(),
        }
    }

    /// The rows that the join gives for each left row.
    pub fn fanout(&self, kind: JoinKind) -> f64 {
        let tries = (self.candidates / self.found).max(1.0);
        let matched = self.found * (1.0 - (1.0 - self.residual).powf(tries));
        match kind {
            JoinKind::Inner => self.candidates * self.residual,
            JoinKind::Left | JoinKind::Right | JoinKind::Full => (self.candidates * self.residual).max(1.0),
            JoinKind::Semi | JoinKind::RightSemi => matched,
            JoinKind::Anti | JoinKind::RightAnti => (1.0 - matched).max(LEAST_UNMATCHED),
            JoinKind::Mark(_) | JoinKind::Single => 1.0,
        }
    }
}

pub(super) fn estimate(join: &Join, mut left: Estimate, mut right: Estimate) -> Estimate {
    let keys: Vec<_> = join.keys.iter().map(|key| Expr::equal(key.left.clone(), key.right.clone())).collect();
    let conjuncts: Vec<_> = keys.iter().chain(conjuncts_of(join)).collect();
    let forward = Match::new(&conjuncts, &left, &right, &ColumnSet::given_by(&join.right));
    let preserves_right = matches!(join.kind, JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti);
    let rows = match join.kind {
        _ if preserves_right => {
            right.rows * Match::new(&conjuncts, &right, &left, &ColumnSet::given_by(&join.left)).fanout(join.kind)
        }
        JoinKind::Full => (left.rows * forward.fanout(join.kind)).max(right.rows),
        kind => left.rows * forward.fanout(kind),
    };
    let filters = (preserves_right || matches!(join.kind, JoinKind::Inner | JoinKind::Semi)) && forward.reducible.0;
    let build = Build { rows: right.rows, cost: right.cost, keyed: forward.keyed };
    left.cost = left.cost.probing(left.rows, if filters { forward.found } else { 1.0 }, build, rows);
    right.columns.values_mut().for_each(|spread| spread.reducible = false);
    if join.kind == JoinKind::Inner {
        for (a, b, _) in conjuncts.iter().filter_map(|conjunct| equated(conjunct, &ColumnSet::given_by(&join.left))) {
            let distinct = left.spread(a).distinct.min(right.spread(b).distinct);
            for (side, key) in [(&mut left, a), (&mut right, b)] {
                if let Some(spread) = key.as_column().and_then(|id| side.columns.get_mut(&id)) {
                    spread.distinct = distinct;
                }
            }
        }
    }
    left.columns.extend(right.columns);
    if preserves_right || join.kind == JoinKind::Full { left.stored(0.0) } else { left }.with_rows(rows)
}
