//! HiveQL's lexer, grammar, syntax tree and scripts.
