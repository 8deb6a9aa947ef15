//! The registry. The linker gathers it, so it costs nothing at start-up.

use std::collections::BTreeSet;

use skep_types::{Error, Result};

use crate::call::{Bound, Call};

#[linkme::distributed_slice]
pub(crate) static DECLARATIONS: [Declaration];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    Scalar,
    Aggregate,
    Table,
    /// Needs `OVER`. The analyzer plans it, and it is only documented here.
    Window,
    /// An operator or a conditional that the analyzer plans, and that is only documented here.
    Syntax,
}

/// Checks a call's arguments and makes its body.
pub(crate) type Binder = fn(&mut Call) -> Result<Bound>;

pub struct Declaration {
    /// The name, then its synonyms.
    pub names: &'static [&'static str],
    pub kind: Kind,
    /// How a call is written, as in `repeat(text, times)`.
    pub usage: &'static str,
    pub description: &'static str,
    /// Conditions that hold, or queries whose one value is true.
    pub examples: &'static [&'static str],
    /// The module that declares it, which is its section in the reference.
    pub module: &'static str,
    pub(crate) volatile: bool,
    /// Whether only the analyzer calls it.
    pub(crate) internal: bool,
    pub(crate) bind: Option<Binder>,
}

impl Declaration {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// Every declaration that users may see, in no order.
pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    DECLARATIONS.iter().filter(|declaration| !declaration.internal)
}

pub(crate) fn find(name: &str, kind: Kind) -> Option<&'static Declaration> {
    DECLARATIONS.iter().find(|declaration| declaration.kind == kind && declaration.is_named(name))
}

pub(crate) fn require(name: &str, kind: Kind) -> Result<&'static Declaration> {
    find(name, kind).ok_or_else(|| match kind_of(name) {
        None => Error::semantic(format!("no function named {name}"))
            .with_code(10011)
            .suggest(&name.to_lowercase(), function_names()),
        Some(_) if kind == Kind::Table => Error::semantic(format!("{name} is not a table function")),
        Some(Kind::Table) => Error::semantic(format!("the table function {name} cannot be part of an expression"))
            .with_code(10081)
            .with_help("use LATERAL VIEW"),
        Some(Kind::Window) => Error::semantic(format!("{name} needs an OVER clause")).with_code(10247),
        Some(Kind::Aggregate) => Error::semantic(format!("the aggregate {name} is not allowed here")).with_code(10128),
        Some(Kind::Scalar | Kind::Syntax) => Error::semantic(format!("{name} cannot be called in this way")),
    })
}

pub fn kind_of(name: &str) -> Option<Kind> {
    DECLARATIONS.iter().find(|declaration| declaration.is_named(name)).map(|declaration| declaration.kind)
}

pub fn is_aggregate(name: &str) -> bool {
    find(name, Kind::Aggregate).is_some()
}

pub fn is_table_function(name: &str) -> bool {
    find(name, Kind::Table).is_some()
}

/// What `SHOW FUNCTIONS` lists: every name and synonym, in order.
pub fn function_names() -> BTreeSet<&'static str> {
    declarations().flat_map(|declaration| declaration.names).copied().collect()
}

/// The lines of `DESCRIBE FUNCTION [EXTENDED]`, if there is such a function.
pub fn describe(name: &str, extended: bool) -> Option<Vec<String>> {
    let mut lines = Vec::new();
    for declaration in declarations().filter(|declaration| declaration.is_named(name)) {
        lines.push(format!("{} - {}", declaration.usage, declaration.description));
        if extended {
            let synonyms: Vec<_> =
                declaration.names.iter().copied().filter(|other| !other.eq_ignore_ascii_case(name)).collect();
            if !synonyms.is_empty() {
                lines.push(format!("Synonyms: {}", synonyms.join(", ")));
            }
            lines.extend(declaration.examples.iter().map(|example| format!("Example: {example}")));
            lines.push("Function type:BUILTIN".to_owned());
        }
    }
    (!lines.is_empty()).then_some(lines)
}
