//! CREATE FUNCTION and DROP FUNCTION. Functions of this kind are Java classes, so none ever exists.

use skep_syntax::ast::ObjectName;
use skep_types::{Error, Result};

use crate::context::{Context, refuse};

pub fn create(class: &str) -> Result<()> {
    Err(Error::semantic(format!("cannot load the class {class}: skep does not run Java functions"))
        .with_help("write the function as a CREATE TEMPORARY MACRO"))
}

pub fn drop(context: &Context, name: &ObjectName, if_exists: bool) -> Result<()> {
    if name.database.is_none() && skep_functions::function_names().contains(name.name.name.as_str()) {
        refuse(10301, format!("{name} is a built-in function, and cannot be dropped"))
    } else if context.ignores_missing(if_exists) {
        Ok(())
    } else {
        refuse(10011, format!("Invalid function {name}"))
    }
}
