//! The text that a view is stored as: what was typed, with each name spelt out in full.

use std::collections::BTreeMap;

use itertools::Itertools;
use skep_syntax::ast;
use skep_types::{Field, Span};

use crate::binder::Binder;

#[derive(Default)]
pub(crate) struct Expansion {
    /// By where they start: where they end, and the new text.
    edits: BTreeMap<u32, (u32, String)>,
}

/// The parts of a name in backticks, with dots between.
pub(crate) fn quoted<'n>(parts: impl IntoIterator<Item = &'n str>) -> String {
    parts.into_iter().map(|part| format!("`{}`", part.replace('`', "``"))).join(".")
}

impl Expansion {
    pub fn apply(self, text: &str, query: Span) -> String {
        let mut expanded = String::new();
        let mut copied = query.start;
        for (start, (end, replacement)) in self.edits {
            if start >= copied && end <= query.end {
                expanded += &text[copied as usize..start as usize];
                expanded += &replacement;
                copied = end;
            }
        }
        expanded + &text[copied as usize..query.end as usize]
    }

    /// A query that gives the columns of another under new names.
    pub fn renamed(query: &str, fields: &[Field], names: &[ast::Ident], view: &str) -> String {
        let item = |(field, name): (&Field, &ast::Ident)| {
            format!("{} AS {}", quoted([field.name.as_str()]), quoted([name.name.as_str()]))
        };
        format!("SELECT {} FROM ({query}) {}", fields.iter().zip(names).map(item).join(", "), quoted([view]))
    }
}

impl Binder<'_> {
    /// Has the stored text of the view being defined, if there is one, say `text` in place of `span`.
    pub fn spell_out(&mut self, span: Span, text: impl FnOnce() -> String) {
        if let Some(expansion) = &mut self.expansion {
            expansion.edits.insert(span.start, (span.end, text()));
        }
    }

    pub fn spell_out_name(&mut self, name: &ast::Ident) {
        self.spell_out(name.span, || quoted([name.name.as_str()]));
    }
}
