//! Comparisons and IN.

use std::sync::Arc;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I64, I128};
use cranelift_codegen::ir::{InstBuilder, Value};
use foldhash::HashSet;
use skep_functions::Routine;
use skep_plan::{Comparison, Expr};
use skep_types::{Datum, Result, Value as Constant};

use super::Emitter;
use super::value::Val;
use crate::{Kind, Shape, abi};

/// An IN list up to this long is a row of comparisons.
const SHORT_LIST: usize = 4;
/// An IN list of integers that span up to this many is a table of flags.
const WIDEST_TABLE: i128 = 1 << 18;

fn signed(comparison: Comparison) -> IntCC {
    match comparison {
        Comparison::Equal | Comparison::NullSafeEqual => IntCC::Equal,
        Comparison::NotEqual => IntCC::NotEqual,
        Comparison::Less => IntCC::SignedLessThan,
        Comparison::LessOrEqual => IntCC::SignedLessThanOrEqual,
        Comparison::Greater => IntCC::SignedGreaterThan,
        Comparison::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
    }
}

impl Emitter<'_> {
    pub(super) fn comparison(&mut self, comparison: Comparison, left: &Expr, right: &Expr) -> Result<Val> {
        if left.as_literal().is_some() && right.as_literal().is_none() {
            return self.comparison(comparison.mirrored(), right, left);
        }
        let mut left = self.value(left)?;
        let right = match (&left.kind, right.as_literal()) {
            (Kind::Code(dictionary), Some(Constant::Bytes(string))) => {
                // With codes doubled, a string that is not in the dictionary falls between its neighbours.
                let place = dictionary.search(string).map_or_else(|next| 2 * next as i128 - 1, |code| 2 * code as i128);
                left.kind = Kind::Int { min: 0, max: 2 * dictionary.len() as i128 };
                left.value = self.times_constant(left.value, 2);
                self.integer_literal(place)
            }
            _ => self.value(right)?,
        };
        Ok(self.compare(comparison, &left, &right))
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: &Val, right: &Val) -> Val {
        let condition = signed(comparison);
        let flag = match (&left.kind, &right.kind) {
            (Kind::Int { .. }, Kind::Int { .. }) => {
                let width = if left.kind.is_word() && right.kind.is_word() { I64 } else { I128 };
                let (left, right) = (self.resize(left.value, width), self.resize(right.value, width));
                self.b.ins().icmp(condition, left, right)
            }
            (Kind::Code(mine), Kind::Code(theirs)) if Arc::ptr_eq(mine, theirs) => {
                self.b.ins().icmp(condition, left.value, right.value)
            }
            (Kind::Float, Kind::Float) => self.compare_floats(comparison, left.value, right.value),
            _ => {
                let (left, right) = (self.pack(left), self.pack(right));
                match condition {
                    IntCC::Equal => self.same_reference(left, right),
                    IntCC::NotEqual => {
                        let same = self.same_reference(left, right);
                        self.not(same)
                    }
                    _ => {
                        let [order] = self.call_rust(abi::compare as _, [left, right].as_flattened());
                        self.b.ins().icmp_imm_s(condition, order, 0)
                    }
                }
            }
        };
        let null = self.either(left.null, right.null);
        if comparison != Comparison::NullSafeEqual {
            return self.boolean(flag, null);
        }
        let equal = self.unless(flag, null);
        let both_null = left.null.zip(right.null).map(|(left, right)| self.b.ins().band(left, right));
        let flag = self.either(Some(equal), both_null).unwrap_or(equal);
        self.boolean(flag, None)
    }

    /// As in Hive, NaN equals itself and is greater than all else.
    fn compare_floats(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        let (left, right) = match comparison {
            Comparison::Greater | Comparison::LessOrEqual => (right, left),
            _ => (left, right),
        };
        let is_order = !matches!(signed(comparison), IntCC::Equal | IntCC::NotEqual);
        let (ordinary, left_test) =
            if is_order { (FloatCC::LessThan, FloatCC::Ordered) } else { (FloatCC::Equal, FloatCC::Unordered) };
        let ordinary = self.b.ins().fcmp(ordinary, left, right);
        let (left_fits, right_is_nan) =
            (self.b.ins().fcmp(left_test, left, left), self.b.ins().fcmp(FloatCC::Unordered, right, right));
        let by_nan = self.b.ins().band(left_fits, right_is_nan);
        let flag = self.b.ins().bor(ordinary, by_nan);
        let is_negated =
            matches!(comparison, Comparison::NotEqual | Comparison::LessOrEqual | Comparison::GreaterOrEqual);
        if is_negated { self.not(flag) } else { flag }
    }

    /// Whether two references are equal or both NULL. Most that differ do so in length.
    pub(super) fn same_reference(&mut self, left: [Value; 2], right: [Value; 2]) -> Value {
        let (done, [same]) = self.block([I8]);
        let same_length = self.b.ins().icmp(IntCC::Equal, left[1], right[1]);
        self.leave_unless(same_length, done, &[same_length]);
        let same_place = self.b.ins().icmp(IntCC::Equal, left[0], right[0]);
        self.leave_if(same_place, done, &[same_place]);
        let [equal] = self.call_rust(abi::equal as _, [left, right].as_flattened());
        let equal = self.b.ins().ireduce(I8, equal);
        self.enter(done, &[equal]);
        same
    }

    pub(super) fn membership(&mut self, operand: &Expr, list: &[Constant]) -> Result<Val> {
        let operand = self.value(operand)?;
        let found = match operand.kind.members(list).as_deref() {
            Some(members) if members.len() <= SHORT_LIST => members.iter().fold(self.flag(false), |found, &member| {
                let equal = self.is(operand.value, member as u64);
                self.b.ins().bor(found, equal)
            }),
            Some(members @ &[min, .., max]) if i128::from(max) - i128::from(min) < WIDEST_TABLE => {
                // The last flag answers for everything outside.
                let mut flags = vec![false; (max - min) as usize + 2];
                members.iter().for_each(|member| flags[(member - min) as usize] = true);
                let (offset, last) = (self.add_constant(operand.value, min.wrapping_neg()), self.word(max - min + 1));
                let index = self.b.ins().umin(offset, last);
                let flags = self.pool.keep(flags).as_ptr() as usize;
                let flag = self.constant_element(flags, index, 1);
                self.load_flag(flag)
            }
            _ => {
                let members: HashSet<_> = list.iter().map(|member| self.pool.datum(member)).collect();
                let search = Routine::new(move |arguments, _| {
                    let members: &HashSet<Datum<'_>> = &members;
                    Ok(Datum::boolean(members.contains(&arguments[0])))
                });
                let found = self.call_routine(
                    search,
                    std::slice::from_ref(&operand),
                    &Shape { kind: Kind::BOOLEAN, nullable: false },
                );
                self.holds(&found, true)
            }
        };
        let unknown = list.iter().any(Constant::is_null).then(|| self.not(found));
        let null = self.either(operand.null, unknown);
        Ok(self.boolean(found, null))
    }
}
