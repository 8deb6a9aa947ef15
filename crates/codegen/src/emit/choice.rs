//! CASE and COALESCE, and the meeting of paths that each give values.

use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{Block, InstBuilder};
use skep_plan::Expr;
use skep_types::Result;

use super::Emitter;
use super::expression::is_cheap;
use super::value::{Val, register_type};
use crate::Shape;

/// A choice among up to this many cheap results computes them all, and does not branch.
const MOST_SELECTS: usize = 4;

/// One of the results to choose from. A literal NULL takes the others' shape, rather than widening it.
#[derive(Clone)]
pub(super) struct Outcome {
    value: Val,
    is_null_literal: bool,
}

/// A path that waits in its own block until the shapes of all the paths are known.
pub(super) struct Arm {
    block: Block,
    outcomes: Vec<Outcome>,
}

fn common_shape<'a>(outcomes: impl Iterator<Item = &'a Outcome> + Clone) -> Shape {
    let shapes = outcomes.clone().filter(|outcome| !outcome.is_null_literal).map(|outcome| outcome.value.shape());
    let any = outcomes.clone().map(|outcome| outcome.value.shape()).next().expect("a choice has an outcome");
    let kind = shapes.reduce(|all, shape| all.union(&shape)).unwrap_or(any).kind;
    Shape { kind, nullable: outcomes.into_iter().any(|outcome| outcome.value.null.is_some()) }
}

impl Emitter<'_> {
    pub(super) fn case(&mut self, branches: &[(Expr, Expr)], otherwise: &Expr) -> Result<Val> {
        let all_cheap = branches.iter().all(|(when, then)| is_cheap(when) && is_cheap(then)) && is_cheap(otherwise);
        if all_cheap && branches.len() <= MOST_SELECTS {
            let mut result = self.outcome(otherwise)?;
            for (when, then) in branches.iter().rev() {
                let (holds, then) = (self.condition(when)?, self.outcome(then)?);
                let shape = common_shape([&then, &result].into_iter());
                let (yes, no) = (self.reshape(&then, &shape), self.reshape(&result, &shape));
                let null = yes.null.zip(no.null).map(|(yes, no)| self.b.ins().select(holds, yes, no));
                result.value = Val { kind: shape.kind, value: self.b.ins().select(holds, yes.value, no.value), null };
                result.is_null_literal &= then.is_null_literal;
            }
            return Ok(result.value);
        }
        let arms = self.branch(|emitter| {
            let mut arms = Vec::new();
            for (when, then) in branches {
                let rest = emitter.b.create_block();
                let holds = emitter.condition(when)?;
                emitter.leave_unless(holds, rest, &[]);
                arms.push(emitter.arm(std::slice::from_ref(then))?);
                emitter.b.switch_to_block(rest);
            }
            arms.push(emitter.arm(std::slice::from_ref(otherwise))?);
            Ok(arms)
        })?;
        Ok(self.meet(&arms).remove(0))
    }

    pub(super) fn coalesce(&mut self, operands: &[Expr]) -> Result<Val> {
        let arms = self.branch(|emitter| {
            let mut arms = Vec::new();
            for (at, operand) in operands.iter().enumerate() {
                let (mut outcome, block) = (emitter.outcome(operand)?, emitter.b.create_block());
                let null = outcome.value.null.take_if(|_| at + 1 < operands.len());
                arms.push(Arm { block, outcomes: vec![outcome] });
                match null {
                    Some(null) => emitter.leave_unless(null, block, &[]),
                    None => {
                        emitter.jump(block, &[]);
                        break;
                    }
                }
            }
            Ok(arms)
        })?;
        Ok(self.meet(&arms).remove(0))
    }

    fn outcome(&mut self, expr: &Expr) -> Result<Outcome> {
        Ok(Outcome {
            value: self.value(expr)?,
            is_null_literal: expr.as_literal().is_some_and(|value| value.is_null()),
        })
    }

    /// The outcome in the registers of a shape, with a NULL flag exactly if the shape has one.
    fn reshape(&mut self, outcome: &Outcome, shape: &Shape) -> Val {
        let mut value = match outcome.is_null_literal {
            true => self.null_of(shape.kind.clone()),
            false => self.convert(&outcome.value, &shape.kind),
        };
        value.null = shape.nullable.then(|| self.is_null(&value));
        value
    }

    /// Ends the current path with these results.
    pub(super) fn arm(&mut self, results: &[Expr]) -> Result<Arm> {
        let outcomes = self.branch(|emitter| results.iter().map(|result| emitter.outcome(result)).collect())?;
        let block = self.b.create_block();
        self.jump(block, &[]);
        Ok(Arm { block, outcomes })
    }

    /// Joins the paths, and goes on with whichever results were computed.
    pub(super) fn meet(&mut self, arms: &[Arm]) -> Vec<Val> {
        let width = arms.first().map_or(0, |arm| arm.outcomes.len());
        let shapes: Vec<_> = (0..width).map(|at| common_shape(arms.iter().map(|arm| &arm.outcomes[at]))).collect();
        let meeting = self.b.create_block();
        for arm in arms {
            self.b.switch_to_block(arm.block);
            let values = arm.outcomes.iter().zip(&shapes).map(|(outcome, shape)| self.reshape(outcome, shape));
            let passed: Vec<_> = values.flat_map(|value| [Some(value.value), value.null]).flatten().collect();
            self.jump(meeting, &passed);
        }
        let results = shapes.into_iter().map(|Shape { kind, nullable }| Val {
            value: self.b.append_block_param(meeting, register_type(&kind)),
            null: nullable.then(|| self.b.append_block_param(meeting, I8)),
            kind,
        });
        let results = results.collect();
        self.b.switch_to_block(meeting);
        results
    }
}
