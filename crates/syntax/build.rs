//! Joins the grammar's files, declares the keywords that they use, and generates the parser.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const PARTS: [&str; 7] = ["hiveql", "expression", "query", "statement", "definition", "alter", "inspection"];
const KEYWORDS_PLACE: &str = "// The keywords go here.";
const STOCK_DRIVER: &str = "__state_machine::Parser::drive(";

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut grammar = String::new();
    for part in PARTS {
        let path = Path::new("../../grammar").join(part).with_extension("lalrpop");
        println!("cargo::rerun-if-changed={}", path.display());
        grammar += &fs::read_to_string(path)?;
    }

    let is_keyword = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_uppercase()) && text.chars().all(|c| c.is_ascii_uppercase() || c == ' ')
    };
    let keywords = Vec::from_iter(grammar.split('"').skip(1).step_by(2).filter(is_keyword).collect::<BTreeSet<_>>());
    fs::write(out.join("keywords.rs"), format!("&{keywords:?}"))?;
    // LALRPOP's patterns cannot hold numbers, so each gets a constant.
    let (mut terminals, mut constants) = (String::new(), String::new());
    for (index, word) in keywords.iter().enumerate() {
        terminals += &format!("{word:?} => Terminal::Keyword(crate::parser::K{index}),\n");
        constants += &format!("const K{index}: u16 = {index};\n");
    }

    let joined = out.join("parser.lalrpop");
    fs::write(&joined, grammar.replace(KEYWORDS_PLACE, &terminals))?;
    lalrpop::Configuration::new().force_build(true).emit_whitespace(false).set_out_dir(&out).process_file(&joined)?;

    // LALRPOP keeps its tables private, and `machine::drive` needs them to tell keywords from names.
    let parser = fs::read_to_string(out.join("parser.rs"))?;
    if !parser.contains(STOCK_DRIVER) {
        return Err("this version of LALRPOP starts its parser in an unknown way".into());
    }
    Ok(fs::write(out.join("parser.rs"), parser.replace(STOCK_DRIVER, "crate::machine::drive(cx,") + &constants)?)
}
