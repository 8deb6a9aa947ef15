//! Rewrite rules, estimates and join order.
