//! Temporary macros: expressions with typed parameters.

use skep_plan::{ColumnId, Expr, ExprKind};
use skep_syntax::ast;
use skep_types::{DataType, Error, Result, coercion};

use crate::Standalone;
use crate::binder::Binder;
use crate::code::Code;

/// The body is bound once, so it keeps its meaning when the macros that it calls are dropped or redefined.
#[derive(Clone, Debug)]
pub struct Macro {
    /// The columns of `body`, in the order of the parameters.
    parameters: Vec<(ColumnId, DataType)>,
    body: Expr,
}

impl Macro {
    pub(crate) fn new(body: Standalone, declared: &[ast::ColumnDefinition]) -> Result<Self> {
        let Standalone { expr, columns, inputs } = body;
        for (id, parameter) in inputs.iter().zip(declared) {
            if !expr.columns().any(|read| read == *id) {
                let message = format!("the macro never uses its parameter {}", parameter.name);
                return Err(Error::semantic(message).at(parameter.name.span));
            }
        }
        let parameters = inputs.into_iter().map(|id| (id, columns[id].data_type.clone())).collect();
        Ok(Self { parameters, body: expr })
    }
}

impl Binder<'_> {
    pub(super) fn expand_macro(&mut self, name: &str, defined: &Macro, arguments: Vec<Expr>) -> Result<Expr> {
        let (wanted, given) = (defined.parameters.len(), arguments.len());
        if wanted != given {
            return Err(Code::ArgumentCount.error(format!("the macro {name} takes {wanted} argument(s), not {given}")));
        }
        let mut values = Vec::new();
        for (argument, (id, data_type)) in arguments.into_iter().zip(&defined.parameters) {
            if !coercion::can_cast(&argument.data_type, data_type) {
                let message = format!("the macro {name} needs {data_type}, not {}", argument.data_type);
                return Err(Code::ArgumentType.error(message));
            }
            let value = self.cast(argument, data_type);
            values.push((*id, self.once_a_row(value)));
        }
        let mut body = self.copy(&defined.body)?;
        let mut outcome = Ok(());
        body.visit_mut(&mut |expr| {
            if let (ExprKind::Column(read), Ok(())) = (&expr.kind, &outcome)
                && let Some((_, value)) = values.iter().find(|(id, _)| id == read)
            {
                outcome = self.copy(value).map(|value| *expr = value);
            }
        });
        outcome.map(|()| body)
    }
}
